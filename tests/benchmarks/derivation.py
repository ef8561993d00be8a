"""Closed forms against plain SymPy: time with cold caches, and size."""

import multiprocessing
import statistics
import time

import sympy as sp
import zoo
from sympy.core.cache import clear_cache
from timing import row

import gibbsym as gs

TIME_OUT = 20


def derive(build):
    """Seconds from nothing to ln Z, g and C; the sizes of ln Z and C."""
    clear_cache()
    start = time.process_time()
    m = build()
    forms = m.log_partition, m.expectations, m.correlation
    return time.process_time() - start, forms


def plain_sympy(name, answer):
    m = zoo.manifold(name)
    pairs = zip(m.lagrange, m.observables.values(), strict=True)
    exponent = sum((x * op.matrix() for x, op in pairs), sp.zeros(m.model.space.dimension))
    if name in zoo.REFERENCES:
        exponent -= sp.diag(*map(sp.log, zoo.REFERENCES[name]))
    clear_cache()
    start = time.process_time()
    log_z = sp.log(sum(n * sp.exp(-e) for e, n in exponent.eigenvals().items()))
    hessian = sp.simplify(sp.hessian(log_z, m.lagrange))
    answer.put((time.process_time() - start, sum(map(sp.count_ops, hessian))))


def forked(task, *arguments, limit=None):
    """Run in a child process, so that no cache carries over and a time-out can end it."""
    context = multiprocessing.get_context("fork")
    answer = context.SimpleQueue()
    child = context.Process(target=task, args=(*arguments, answer))
    child.start()
    child.join(limit)
    child.kill()
    return None if answer.empty() else answer.get()


def ours(name, answer):
    seconds, (log_z, _, correlation) = derive(lambda: zoo.manifold(name))
    small = zoo.ZOO[name]["plain_sympy_hessian_seconds"]
    answer.put((seconds, sp.count_ops(log_z), small and sum(map(sp.count_ops, correlation))))


def toric_code(side):
    def string(letter, edges):
        places = {2 * (side * (x % side) + y % side) + d for x, y, d in edges}
        return "".join(letter if i in places else "I" for i in range(2 * side * side))

    cells = [(x, y) for x in range(side) for y in range(side)]
    stars = [string("X", [(x, y, 0), (x, y, 1), (x - 1, y, 0), (x, y - 1, 1)]) for x, y in cells]
    faces = [string("Z", [(x, y, 0), (x, y, 1), (x + 1, y, 1), (x, y + 1, 0)]) for x, y in cells]
    return stars + faces


def run():
    derive(lambda: gs.GibbsManifold(["XI", "ZZ", "IY"]))  # imports, for both sides
    sp.simplify(sp.diff(sp.log(sp.cosh(sp.Symbol("x")))))
    found = {name: forked(ours, name) for name in zoo.ZOO}
    tried = [name for name, model in zoo.ZOO.items() if model["plain_sympy_hessian_seconds"]]
    peers = {n: r for n in tried if (r := forked(plain_sympy, n, limit=TIME_OUT + 1))}
    mean = statistics.geometric_mean
    theirs, mine = (mean(table[name][0] for name in peers) for table in (peers, found))
    row(
        f"ln Z, g and C: geometric mean of {len(peers)} models",
        mine,
        "`eigenvals`, `simplify`",
        theirs,
    )
    row("The same for all 39 models together", sum(r[0] for r in found.values()))
    large = {
        "Heisenberg ring of 8": lambda: zoo.heisenberg_ring(8),
        "100 independent qubits": lambda: [q.z for q in gs.qubits(100)],
        "Toric code, 32 qubits and 32 couplings": lambda: toric_code(4),
    }
    for title, observables in large.items():
        row(title, derive(lambda: gs.GibbsManifold(observables()))[0])  # noqa: B023
    forms = {name: form for name in zoo.ZOO if (form := zoo.textbook_form(name))}
    ratios = [found[name][1] / sp.count_ops(form) for name, form in forms.items()]
    hessians = mean(found[name][2] / peers[name][1] for name in peers)
    print(
        f"\nSize of ln Z over the textbook's: median {statistics.median(ratios):.2f}, "
        f"largest {max(ratios):.2f}. Size of C over SymPy's: {hessians:.2f}.\n"
    )
