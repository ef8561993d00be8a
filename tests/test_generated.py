"""A slice of the generated cases. The benchmarks run them all."""

import math

import pytest
from generators import FAMILIES, outcome

SLICE = 0.02


@pytest.mark.parametrize("name", FAMILIES)
def test_none_is_wrong_and_most_are_decided(name):
    family = FAMILIES[name]
    outcomes = [outcome(name, seed) for seed in range(round(SLICE * family.weight))]
    assert not [reason for kind, reason in outcomes if kind == "wrong"]
    refusals = [reason for kind, reason in outcomes if kind == "refused"]
    assert len(refusals) <= math.ceil((1 - family.floor) * len(outcomes)), refusals
