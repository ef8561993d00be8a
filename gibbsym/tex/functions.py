"""The names of functions in LaTeX, for the printer and the parser alike."""

import sympy as sp

#: The first name is written. All are read, and so is SymPy's own name for the class.
NAMES: dict[sp.FunctionClass, tuple[str, ...]] = {
    sp.log: ("ln",),
    sp.sin: ("sin",),
    sp.cos: ("cos",),
    sp.tan: ("tan",),
    sp.cot: ("cot",),
    sp.sec: ("sec",),
    sp.csc: ("csc",),
    sp.asin: ("arcsin",),
    sp.acos: ("arccos",),
    sp.atan: ("arctan",),
    sp.acot: ("arccot",),
    sp.asec: ("arcsec",),
    sp.acsc: ("arccsc",),
    sp.sinh: ("sinh",),
    sp.cosh: ("cosh",),
    sp.tanh: ("tanh",),
    sp.coth: ("coth",),
    sp.sech: ("sech",),
    sp.csch: ("csch", "cosech"),
    sp.asinh: ("arsinh", "arcsinh"),
    sp.acosh: ("arcosh", "arccosh"),
    sp.atanh: ("artanh", "arctanh"),
    sp.acoth: ("arcoth", "arccoth"),
    sp.asech: ("arsech", "arcsech"),
    sp.acsch: ("arcsch", "arccsch"),
    sp.erf: ("erf",),
    sp.erfc: ("erfc",),
    sp.sign: ("sgn",),
}

#: What the power −1 means, as in tanh⁻¹.
INVERSES = {
    sp.sin: sp.asin,
    sp.cos: sp.acos,
    sp.tan: sp.atan,
    sp.cot: sp.acot,
    sp.sinh: sp.asinh,
    sp.cosh: sp.acosh,
    sp.tanh: sp.atanh,
    sp.coth: sp.acoth,
}

#: The names that are commands in LaTeX. Any other needs \operatorname.
PREDEFINED = (
    "sin", "cos", "tan", "cot", "sec", "csc", "arcsin", "arccos", "arctan",
    "sinh", "cosh", "tanh", "coth", "ln", "exp", "lim", "max", "min",
)  # fmt: skip

#: The command that is written for each function of one argument.
WRITTEN = {
    function: "\\" + name if name in PREDEFINED else rf"\operatorname{{{name}}}"
    for function, (name, *_) in NAMES.items()
}

#: The function that each name is read as. The last four are written in a way of their own.
READ = {
    name: function for function, names in NAMES.items() for name in (*names, function.__name__)
} | {"exp": sp.exp, "max": sp.Max, "min": sp.Min, "diag": sp.diag}
