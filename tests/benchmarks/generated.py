"""The generated cases of every family, on all cores. It fails on a wrong one, or below a floor."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from generators import FAMILIES, outcome


def run():
    total, has_failed = Counter(), False
    print("| Family | Cases | Right | Refused | Wrong | Floor |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name, family in FAMILIES.items():
            outcomes = list(pool.map(partial(outcome, name), range(family.weight), chunksize=10))
            for seed, (kind, reason) in enumerate(outcomes):
                if kind == "wrong":
                    print(f"WRONG: {name}, seed {seed}\n{reason}", file=sys.stderr)
            counts = Counter(kind for kind, _ in outcomes)
            total += counts
            has_failed |= counts["wrong"] > 0 or counts["right"] < family.floor * family.weight
            print(row(name.replace("_", " ").capitalize(), counts), f"{family.floor:.0%} |")
    print(row("All", total), "|")
    if has_failed:
        sys.exit("a case is wrong, or a family is below its floor")


def row(name, counts):
    cells = [counts.total(), counts["right"], counts["refused"], counts["wrong"]]
    return f"| {name} | {' | '.join(f'{n:,}' for n in cells)} |"
