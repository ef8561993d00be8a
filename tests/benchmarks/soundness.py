"""Generated statements on sums, integrals, limits and series, with the second opinion off."""

from collections import Counter
from unittest import mock

from statements import generated

from gibbsym.symbolic.calculus import cross_check

COUNT = 10_000


def run():
    tally = Counter()
    silent = dict.fromkeys(("check_operation", "check_limit", "check_series"), mock.DEFAULT)
    with mock.patch.multiple(cross_check, new_callable=lambda: lambda *_: None, **silent):
        for statement in generated(COUNT, seed=1):
            verdict = statement.verdict()
            tally[statement.true, verdict.status] += 1
            if statement.is_wrong(verdict):
                print("WRONG:", statement, verdict, flush=True)
    print("| Statements | Proved | Supported | Undecided | Refuted |\n|---|---|---|---|---|")
    for true in (True, False):
        counts = [tally[true, status] for status in ("proved", "supported", "undecided", "refuted")]
        print(f"| {sum(counts)} {str(true).lower()} | {' | '.join(map(str, counts))} |")
