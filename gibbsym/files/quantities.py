"""The closed forms that `gibbsym derive` can show for a model file."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp

from gibbsym.calculus.removable import value_at
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.files.common import located, unknown
from gibbsym.files.expressions import evaluate
from gibbsym.files.model import ModelFile
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.thermodynamics import Thermodynamics
from gibbsym.tex import names

LIMITS = ("zero_temperature", "high_temperature")


@dataclass
class Quantity:
    key: str
    symbol: str  # LaTeX
    derive: Callable[[], Any]
    usual: bool = True  # shown unless others are asked for


def _of_manifold(model: ModelFile, m: GibbsManifold) -> Iterator[Quantity]:
    yield Quantity("partition_function", "Z", lambda: m.partition_function, False)
    yield Quantity("log_partition", r"\ln Z", lambda: m.log_partition)
    yield Quantity("expectations", "g", lambda: m.expectations)
    yield Quantity("correlation", "C", lambda: m.correlation)
    yield Quantity("entropy", "S", lambda: m.entropy, False)
    yield Quantity("scalar_curvature", "R", lambda: m.scalar_curvature, False)
    yield Quantity("inverse", r"\lambda", m.inverse, False)
    for name, probe in model.probes.items():
        mean = rf"\langle {names.symbol(name)} \rangle"
        yield Quantity(f"expect_{name}", mean, partial(m.expect, probe))
        yield Quantity(f"response_{name}", rf"\nabla {mean}", partial(m.response, probe))
    if chart := model.chart(m):
        yield Quantity("chart_lagrange", r"\lambda", lambda: chart.lagrange)
        yield Quantity("metric", "M", lambda: chart.metric)
        yield Quantity("volume_element", r"\sqrt{\det M}", lambda: chart.volume_element)
        yield Quantity("chart_curvature", "R", lambda: chart.scalar_curvature, False)


def _of_thermodynamics(model: ModelFile, t: Thermodynamics, prefix: str) -> Iterator[Quantity]:
    letters = {
        "temperature": "T",
        "energy": "U",
        "entropy": "S",
        "free_energy": "F",
        "grand_potential": "A",
        "heat_capacity": "C",
    }
    yield Quantity(f"{prefix}log_partition", r"\ln Z", lambda: t.log_partition)
    for key, letter in letters.items():
        usual = {"temperature": not t.is_canonical, "grand_potential": bool(t.conserved)}.get(
            key, True
        )
        yield Quantity(prefix * (key == "entropy") + key, letter, partial(getattr, t, key), usual)
    for x in t.conserved + t.controls:
        kind, letter, pair = ("mean", "g", t.mean) if x in t.conserved else ("force", "X", t.force)
        yield Quantity(f"{kind}_{x}", f"{letter}_{{{names.symbol(x.name)}}}", partial(pair, x))
        yield Quantity(
            f"susceptibility_{x}", rf"\chi_{{{names.symbol(x.name)}}}", partial(t.susceptibility, x)
        )
    for entry in model.content["thermodynamics"].get("derivatives", []):
        if (
            not isinstance(entry, list)
            or len(entry) < 2
            or not all(isinstance(name, str) for name in entry)
        ):
            raise ParseError(
                f'{model.path}: each of the derivatives is a list such as ["S", "B", "T"], '
                "for ∂S/∂B at fixed T"
            )
        yield _derivative(model, t, entry, {letter: key for key, letter in letters.items()})


def _derivative(
    model: ModelFile, t: Thermodynamics, entry: list[str], keys: dict[str, str]
) -> Quantity:
    def variable(name: str) -> sp.Expr:
        known = {x.name: x for x in (t.variable, *t.conserved, *t.controls)}
        known |= {f"X_{x}": t.force(x) for x in t.controls if f"X_{x}" in name}
        known |= {f"g_{x}": t.mean(x) for x in t.conserved if f"g_{x}" in name}
        with located(f"{model.path}: [thermodynamics] derivatives"):
            potentials = {letter: getattr(t, key) for letter, key in keys.items() if letter in name}
            return evaluate(name, potentials | known)

    x, y, *fixed = map(names.symbol, entry)
    symbol = rf"\left(\partial {x}/\partial {y}\right)_{{{','.join(fixed)}}}"
    key = f"d{entry[0]}_d{entry[1]}" + "".join(f"_{name}" for name in entry[2:])

    def derive() -> sp.Expr:
        top, bottom, *held = map(variable, entry)
        return t.derivative(top, bottom, held)

    return Quantity(key, symbol, derive)


def quantities(
    model: ModelFile,
    level: str | None,
    show: list[str],
    cumulant: int | None,
    limit: str | None,
    order: int,
    values: Mapping[str, sp.Expr],
) -> list[Quantity]:
    """Return the quantities that are asked for by key, or else the usual ones."""
    t = model.thermodynamics
    m = model.level(level) if level or model.manifold or not t else None
    thermal = list(_of_thermodynamics(model, t, "thermal_" * bool(m))) if t else []
    found = [*_of_manifold(model, m), *thermal] if m and not limit else thermal
    known = {quantity.key: quantity for quantity in found}
    for key in show:
        if key not in known:
            raise unknown("quantity", key, known)
    chosen = [known[key] for key in show] or [q for q in found if q.usual and not cumulant]
    if cumulant:
        if m is None or len(m.lagrange) ** cumulant > 10**5 or cumulant > 12:
            raise GibbsymError(
                "cumulants need [observables], and go up to order 12 and 100000 entries"
            )
        for index in itertools.combinations_with_replacement(range(len(m.lagrange)), cumulant):
            label = [str(i + 1) for i in index]
            chosen.append(
                Quantity(
                    "cumulant_" + "_".join(label),
                    rf"\kappa_{{{','.join(label)}}}",
                    partial(m.cumulant, *index),
                )
            )
    if limit is None:
        return chosen
    if t is None or limit not in LIMITS:
        raise GibbsymError(f"a limit needs [thermodynamics], and is one of {', '.join(LIMITS)}")
    take = t.zero_temperature if limit == LIMITS[0] else partial(t.high_temperature, order=order)
    # The phase at zero temperature depends on the couplings, so they get their values first.
    couplings = {x: values[x.name] for x in t.controls + t.conserved if x.name in values}
    model.require_allowed(couplings)
    return [
        Quantity(q.key, q.symbol, partial(lambda q: take(value_at(q.derive(), couplings)), q))
        for q in chosen
    ]
