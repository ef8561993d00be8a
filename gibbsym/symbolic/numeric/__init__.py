"""`lambdify`: numerical values of expressions, with controlled error.

`lambdify.py` is the entry point. It wraps each expression or matrix as a `Quantity` (`quantity.py`)
inside a callable (`function.py`), whose arguments `arrays.py` converts. For floats,
`float_routes.py` tries the quickest method first, and passes on the points whose error bound is too
large. The order is: a manifold's own energies (`moment_sources.py`), sums of exponentials
(`exponential/`), general code with running error bounds (`bounded/`), and ball arithmetic
(`ball_route.py`). Results with `digits` use ball arithmetic alone. Where a formula is 0/0 and no
exact limit is found, `singular_points.py` estimates one.

Read `lambdify.py` first, and then `float_routes.py`.
"""
