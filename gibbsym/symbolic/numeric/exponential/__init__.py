"""Fast floating-point evaluation of ratios of sums of exponentials, such as a heat capacity.

`form.py` multiplies an expression out exactly, and divides each sum by its largest term, so that
little is left to cancel or overflow. `route.py` finds the largest terms at the given points, and
has code generated for that choice. `codegen.py` is the common generator, which `scalar_code.py`
completes for one point and `array_code.py` for a "sweep", an array of points. They use
`exp_products.py` to save calls of exp, `variables.py` for the other factors, `error_bound.py` for
the test of accuracy, and `source.py` to write Python. Points that fail the test are reported, for a
slower method to redo.

Read `form.py` first, and then `route.py`.
"""
