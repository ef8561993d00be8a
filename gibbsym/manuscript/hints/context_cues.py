"""What the words just before a formula say of its role: "where", "at low temperature", "around"."""

import re

import sympy as sp

from gibbsym.manuscript.display.document import Entry
from gibbsym.manuscript.display.words import WHERE_WORDS
from gibbsym.manuscript.source.running_text import FORMULA

_LAST_WORDS = 4  # among which a "where" counts
_REGIME = re.compile(r"\b(high|low)[ -]temperature", re.IGNORECASE)
_NEAR = 80  # characters
_SETTING = re.compile(
    r"\b(set(ting)?|put(ting)?|tak(e|ing)|choos(e|ing)|let|assum(e|ing)|suppos(e|ing)|fix(ing)?"
    r"|units|henceforth|from now|pon(iamo|endo)|assumiamo)\b"
)
_AROUND = {"around", "about", "near", "vicinity", "neighbourhood", "neighborhood"}
_OUTCOME = {"observe", "observed", "observing", "measure", "measured", "measurement", "outcome"}


def _last_words(entry: Entry) -> list[str]:
    since_formula = re.split(FORMULA, entry.sentence.lead)[-1]
    return re.findall(r"[^\W\d]+", since_formula.lower())[-_LAST_WORDS:]


def explains(entry: Entry) -> bool:
    """Does it follow a word such as "where", and so say what a symbol before it means?"""
    return entry.statement.explains or not WHERE_WORDS.isdisjoint(_last_words(entry))


def temperature_regime(entry: Entry) -> sp.Expr | None:
    """Return where T tends, if the words before it say "at high temperature" or the like."""
    regimes = _REGIME.findall(entry.sentence.lead[-_NEAR:])
    return None if not regimes else sp.oo if regimes[-1].lower() == "high" else sp.S.Zero


def names_a_point(entry: Entry, value: sp.Expr) -> bool:
    """Is an inline x = value only a place, as in "expand around x = 0" or "the slope at x = x₀"?"""
    words = _last_words(entry)
    is_at_symbol = words[-1:] == ["at"] and value.is_Symbol
    return not entry.is_displayed and (is_at_symbol or not _AROUND.isdisjoint(words))


def names_an_outcome(entry: Entry) -> bool:
    """Is an inline K = λ only what a measurement gives? Then K is not λ times the identity."""
    return not entry.is_displayed and not _OUTCOME.isdisjoint(_last_words(entry))


def is_a_setting(entry: Entry) -> bool:
    """Does the text fix an inline value for what follows, as in "from now on we set J = 1"?"""
    return bool(_SETTING.search(entry.sentence.lead.lower()))


def formulas_leading_to(entry: Entry) -> list[int]:
    """Return the numbers of the formulas in its sentence and the one before, up to itself."""
    return [int(x) for x in re.findall(FORMULA, entry.sentence.earlier + entry.sentence.lead)]
