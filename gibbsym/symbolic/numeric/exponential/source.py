"""Helpers that write numbers, products and polynomials as Python source, and compile it."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from flint import fmpq

from gibbsym.aliases import Foreign
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.numeric.bounded.scopes import Scope
from gibbsym.symbolic.numeric.exponential.form import Monomial, merged

#: The relative error that `lambdify` promises.
TOLERANCE = 1e-9
#: The machine epsilons by which one of NumPy's functions may err.
FUNCTION_ERROR = 4
#: Neither a coefficient nor its inverse may pass this, so that it cannot cause an overflow.
LARGEST_COEFFICIENT = 10**60


def compiled(arguments: str, lines: Sequence[str], scope: Scope) -> Callable[..., Foreign]:
    """Compile a function with these arguments and lines of code, with `scope` as its globals."""
    # Built from fixed templates; no user text enters it.
    exec("\n    ".join([f"def run({arguments}):", *lines]), scope)
    return scope["run"]


def number(c: fmpq | int) -> str:
    """Return a rational coefficient as a float literal. Raises GiveUp if it is huge or tiny."""
    if c and not fmpq(1, LARGEST_COEFFICIENT) < abs(c) < LARGEST_COEFFICIENT:
        raise GiveUp("a coefficient is extreme")
    return repr(float(c))


def product(*factors: str) -> str:
    """Return the code of a product, leaving out factors of 1."""
    return " * ".join(factor for factor in factors if factor != "1.0") or "1.0"


def indented(lines: Iterable[str]) -> list[str]:
    """Return the lines as the body of a block."""
    return [f"    {line}" for line in lines]


def attempt(lines: Iterable[str]) -> list[str]:
    """Wrap lines of code in a `try` that ignores overflow, division by zero and domain errors."""
    return ["try:", *indented(lines), "except (ArithmeticError, ValueError):", "    pass"]


def degree(monomial: Monomial) -> int:
    """Return the number of factors in a monomial with whole powers."""
    return sum(abs(int(n)) for _, n in monomial)


def polynomial(
    terms: Mapping[Monomial, str], letters: str = "xy", last: Container[int] = ()
) -> str:
    """Return the code of Σ coefficient · monomial, by Horner's rule on the commonest factor.

    `letters` are the prefixes of the names of a variable and of its inverse. The variables in
    `last`, which are arrays, are applied last, so that the others are combined as single numbers.
    """
    counts = Counter((i, n < 0) for monomial in terms for i, n in monomial)
    if not counts:
        return terms.get((), "0.0")
    i, is_inverse = max(counts, key=lambda factor: (factor[0] in last, counts[factor]))
    sign = -1 if is_inverse else 1
    holders = [m for m in terms if dict(m).get(i, 0) * sign > 0]
    inner = {merged(m, ((i, fmpq(sign)),), -1): terms[m] for m in holders}
    whole = product(polynomial(inner, letters, last), f"{letters[is_inverse]}{i}")
    others = {m: c for m, c in terms.items() if m not in holders}
    return f"({polynomial(others, letters, last)} + {whole})" if others else whole
