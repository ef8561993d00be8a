"""The checker against SymPy's simplify, and on thousands of generated formulas."""

import signal
import statistics
import time
from collections import Counter
from contextlib import suppress

import sympy as sp
from formulas import IDENTITIES, generated, stated
from sympy.core.cache import clear_cache
from timing import row

import gibbsym as gs


def timed(check, case):
    lhs, rhs, domain = stated(case)
    clear_cache()
    start = time.process_time()
    result = check(lhs, rhs, domain)
    return time.process_time() - start, result


def simplified(lhs, rhs, domain):
    """It raises on a mixed derivative, and is stopped after 5 s. Neither moves the median."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(5)
    with suppress(NotImplementedError, KeyboardInterrupt):
        sp.simplify(lhs - rhs)
    signal.alarm(0)


def run():
    gs.verify(sp.exp(1), sp.E)
    ours = [timed(gs.verify, case) for case in IDENTITIES]
    theirs = [timed(simplified, case) for case in IDENTITIES]
    medians = [statistics.median(seconds for seconds, _ in table) for table in (ours, theirs)]
    row(f"Median of {len(IDENTITIES)} stored formulas", medians[0], "`simplify`", medians[1])
    stored = Counter(
        (case["true"], verdict.status) for case, (_, verdict) in zip(IDENTITIES, ours, strict=True)
    )
    made = Counter((true, gs.verify(*claim).status) for *claim, true in generated(6000, seed=1))
    for title, tally in (("Stored", stored), ("Generated", made)):
        print(
            f"\n{title}:",
            ", ".join(f"{n} {str(t).lower()} {s}" for (t, s), n in sorted(tally.items())),
        )
