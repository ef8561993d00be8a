"""The table [thermodynamics] of a model file, read into a `Thermodynamics`."""

import sympy as sp

from gibbsym.app.modelfile.schema import TomlTable, as_count, as_table
from gibbsym.app.modelfile.vocabulary import Vocabulary
from gibbsym.errors import ParseError
from gibbsym.gibbs.thermo.choose_route import thermodynamics
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics


def thermodynamics_of(table: TomlTable, read: Vocabulary) -> Thermodynamics:
    """Return the model of a Hamiltonian or of a ln Z, before any Legendre transform."""
    if ("hamiltonian" in table) == ("log_partition" in table):
        raise ParseError("give either a hamiltonian or a log_partition")
    energy = read.symbol(table["energy"]) if "energy" in table else None
    beta = _beta(table.get("beta", "beta"), read) if "beta" in table or energy is None else None
    conserved, constants = table.get("conserved", {}), read.symbols(table.get("constants", []))
    if "log_partition" in table:
        if table.keys() & {"order", "sector"}:
            raise ParseError("`order` and `sector` need a hamiltonian")
        potentials = read.symbols(list(conserved) if isinstance(conserved, dict) else conserved)
        log_partition = read.scalar(table["log_partition"])
        return Thermodynamics(log_partition, beta, energy, potentials, read.domain, constants)
    charges = {read.symbol(x): read.operator(op) for x, op in as_table(conserved).items()}
    fixed = as_table(table.get("sector", {}))
    return thermodynamics(
        read.operator(table["hamiltonian"]),
        beta,
        charges,
        read.domain,
        over=read.over or None,
        measure=read.measure,
        constants=constants,
        order=_order(table["order"], read) if "order" in table else None,
        sector=[(read.operator(op), read.scalar(value)) for op, value in fixed.items()],
    )


def _order(given: object, read: Vocabulary) -> int | tuple[sp.Symbol, int]:
    """A number is the order of a series in β, and ["g", 3] that of a series in a coupling."""
    if not isinstance(given, list):
        return as_count(given)
    if len(given) != 2:
        raise ParseError(f'an order is a number, or a coupling and a number: ["g", 3]; got {given}')
    return read.symbol(given[0]), as_count(given[1])


def _beta(given: object, read: Vocabulary) -> sp.Expr:
    is_formula = not str(given).isidentifier() or given in read.names
    return read.scalar(given) if is_formula else read.symbol(given)


def transformed(model: Thermodynamics, table: TomlTable, read: Vocabulary) -> Thermodynamics:
    """Apply each Legendre transform of the table, in order."""
    for control, conjugate in as_table(table.get("legendre", {})).items():
        is_name = str(conjugate).isidentifier()
        pressure = read.symbol(conjugate) if is_name else read.scalar(conjugate)
        model = model.legendre(read.symbol(control), pressure)
    return model
