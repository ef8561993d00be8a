"""Long files, whose equal lines are merged, give the sample of their counts."""

import random
from collections import Counter
from itertools import pairwise

import pytest

import gibbsym as gs

ROWS = random.Random(0).choices(
    ["yes,a", "yes,b", "no,a", "no,b", "no,c"], [9, 3, 2, 1, 0.02], k=3000
)
U, V = gs.variables(u=["yes", "no"], v=["a", "b", "c"])


def probabilities(sample):
    cells = [U.equals(x) * V.equals(y) for x in ("yes", "no") for y in "abc"]
    result = gs.estimate(gs.GibbsManifold(cells[:2]), sample)
    return [sample.size, *(round(result.linear(cell)[0], 12) for cell in cells)]


@pytest.mark.parametrize(
    "lines",
    [
        ["u,v", *ROWS],
        ["u,v", *sorted(ROWS)],
        ["A survey", "", "u,v", *ROWS[:1500], "", "u,v", "# the second day", *ROWS[1500:]],
        ['"u","v"', *('"' + row.replace(",", '","') + '"' for row in ROWS)],
        ["u,v,count", *(row + ",1" for row in ROWS), "total,,3000"],
        [
            "u,v",
            ROWS[0],
            *(b if a[0] != b[0] else '",' + b[-1] for a, b in pairwise(ROWS)),
        ],
    ],
    ids=["plain", "sorted", "joined", "quoted", "counted", "ditto"],
)
def test_the_counts_are_those_of_the_rows(read, lines):
    counted = "\n".join(["u,v,count", *(f"{row},{n}" for row, n in Counter(ROWS).items())])
    assert probabilities(read("\n".join(lines))) == probabilities(read(counted, "counts.csv"))


def test_single_shots_and_bare_bits(read):
    shots = read("\n".join(["setting,outcome", *["Z,0", "Z,1", "Z,1", "X,0"] * 500]), count=False)
    assert shots.size == 2000
    assert read("0,1\n1,1\n" * 700, "bits.csv").size == 1400


def test_a_fault_far_down_has_its_own_line(read):
    with pytest.raises(gs.ParseError, match="line 2502 has 3 values"):
        read("\n".join(["u,v", *ROWS[:2500], "no,a,b", *ROWS[2500:]]))
