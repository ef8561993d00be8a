"""The dice, the comparison, and the outcome of one case: right, refused or wrong."""

import random
import traceback
import warnings
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

import gibbsym as gs


class Family(NamedTuple):
    make: Callable
    weight: int  # its cases in the benchmarks
    floor: float  # the least share of them that it must decide


FAMILIES = {}


def family(weight, floor=0.95):
    def register(make):
        FAMILIES[make.__name__] = Family(make, weight, floor)
        return make

    return register


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numpy = np.random.default_rng(seed)

    def chance(self, share):
        return self.random() < share

    def fraction(self):
        return sp.Rational(self.randint(1, 9), self.choice([1, 2, 4]))

    def signed(self):
        return self.choice([1, -1]) * self.fraction()

    def coupling(self):
        """Often 0, and often ±1, so that couplings are equal and levels cross."""
        return sp.S(self.choice([0, 1, 1, -1, self.signed(), self.signed()]))

    def temperature(self, coldest=1e-4, hottest=1e4):
        spread = np.exp(self.uniform(np.log(coldest), np.log(hottest)))
        return float(self.choice([coldest, spread, spread, max(coldest, self.uniform(0.1, 2))]))


class Undecided(Exception):
    """The call ended without an answer, and without an error."""


def agree(what, found, expected, rtol=1e-8, atol=1e-300):
    """Require a match, relative to the largest expected entry."""
    found, expected = np.asarray(found, complex), np.asarray(expected, complex)
    assert found.shape == expected.shape, f"{what} has the shape {found.shape}"
    allowed = rtol * abs(expected).max(initial=0) + atol
    assert (abs(found - expected) <= allowed).all(), f"{what} is {found}, not {expected}"


def outcome(name, seed):
    """Return "right", "refused" or "wrong", and the reason. Any foreign exception is wrong."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            FAMILIES[name].make(Dice(zlib.crc32(f"{name} {seed}".encode())))
    except (gs.GibbsymError, Undecided) as error:
        return "refused", f"{type(error).__name__}: {error}"
    except Exception:
        return "wrong", traceback.format_exc(-3)
    return "right", ""
