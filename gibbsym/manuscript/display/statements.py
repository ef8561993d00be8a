"""A display, cut into its statements. Each is a chain of sides, with its conditions."""

import itertools
from dataclasses import dataclass, field

from gibbsym.manuscript.display.brackets import RELATIONS, top_level
from gibbsym.manuscript.display.preparation import prepared
from gibbsym.manuscript.display.words import CONDITION_WORDS, PROSE, WHERE_WORDS, words_of
from gibbsym.manuscript.source.display_rows import OPERATORS
from gibbsym.symbolic.latex.read.packages.siunitx import UNIT
from gibbsym.symbolic.latex.read.tokens import Gap, Token

_IMPLICATIONS = {
    r"\Rightarrow", r"\Longrightarrow", r"\implies", r"\iff", r"\Leftrightarrow", r"\therefore",
    r"\Longleftrightarrow", r"\Leftarrow", r"\Longleftarrow", r"\leftrightarrow", r"\because",
    r"\longleftrightarrow", r"\leadsto", "⇒",
}  # fmt: skip
_SEPARATORS = {",", ";", ":", PROSE, r"\forall", r"\exists", r"\land", *_IMPLICATIONS}
_END_OF_PROOF = (r"\square", r"\blacksquare", r"\Box", r"\checkmark")
_EQUALITIES = ("=", r"\equiv", r"\approx", r"\sim", r"\propto")


@dataclass
class Statement:
    """The tokens of one equation or chain."""

    tokens: list[Token]
    conditions: list[list[Token]] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # of the prose just before it
    is_map: bool = False  # it is the signature of a map, as in f: A → B
    stray: list[Token] = field(default_factory=list)  # what follows it, and may be a part of it
    is_remarked: bool = False  # words follow it

    def chain(self) -> tuple[list[list[Token]], list[Token]]:
        """Return the sides, and the relations between them."""
        signs = [i for i in top_level(self.tokens) if self.tokens[i].text in RELATIONS]
        cuts = itertools.pairwise([-1, *signs, len(self.tokens)])
        return [self.tokens[a + 1 : b] for a, b in cuts], [self.tokens[i] for i in signs]

    @property
    def explains(self) -> bool:
        """Does it follow a word such as "where"?"""
        return bool(WHERE_WORDS.intersection(self.words))


@dataclass
class _Fragment:
    """What stands between two separators, rows or wide spaces."""

    tokens: list[Token] = field(default_factory=list)
    before: list[Token] = field(default_factory=list)  # the separators; none after a mere gap

    @property
    def relations(self) -> list[Token]:
        return Statement(self.tokens).chain()[1]

    @property
    def has_arrow(self) -> bool:
        return [sign.text for sign in self.relations] in ([r"\to"], [r"\mapsto"], [r"\longmapsto"])

    @property
    def words(self) -> list[str]:
        return [word for token in self.before for word in words_of(token)]


def statements(raw: list[Token]) -> list[Statement]:
    """Return the statements of a display. The first may start with a relation."""
    found: list[Statement] = []
    pieces = [part for piece in _pieces(prepared(raw)) for part in _at_arrow(piece)]
    is_open = False  # the last piece belongs to the last statement's chain
    for piece, following in itertools.zip_longest(pieces, pieces[1:]):
        last = found[-1] if found else None
        if last:
            last.conditions += [math for token in piece.before for math in _math_in(token)]
            last.is_remarked |= is_open and any(token.text == PROSE for token in piece.before[:1])
        if not piece.tokens:
            continue
        if last and is_open and _is_further_value(last, piece, following):
            last.tokens += [*piece.before, *piece.tokens]
        elif last and _continues(last, piece, following, is_open):
            _append(last, piece.tokens)
            is_open = True
        elif last and last.chain()[1] and _is_condition(piece, following):
            is_bracketed = (piece.tokens[0].text, piece.tokens[-1].text) == ("(", ")")
            last.conditions.append(piece.tokens[1:-1] if is_bracketed else piece.tokens)
            if is_open and not _is_remark(piece):
                last.stray = piece.tokens
            is_open = False
        else:
            is_map = [token.text for token in piece.before] == [":"] and piece.has_arrow
            name = found.pop().tokens + piece.before if last and is_map else []
            found.append(Statement(name + piece.tokens, words=piece.words, is_map=bool(name)))
            is_open = True
    with_relation = [statement for statement in found if statement.chain()[1]]
    return with_relation or found[:1]


def _is_further_value(last: Statement, piece: _Fragment, following: _Fragment | None) -> bool:
    """Is it the next in a list, as in k = 0, 1, 2 or in x, y > 0?"""
    if [token.text for token in piece.before] != [","] or piece.tokens[0].gap >= Gap.WIDE:
        return False
    if not last.chain()[1]:
        return not last.words
    is_left_side = bool(following and following.tokens and following.tokens[0].text in RELATIONS)
    return not piece.relations and not is_left_side


def _is_remark(piece: _Fragment) -> bool:
    """Is it set apart from the formula before it by more than a space, or is it a tag or a word?"""
    first, last = piece.tokens[0].text, piece.tokens[-1].text
    is_tag = first in ("(", "[") and last in (")", "]") and len(top_level(piece.tokens)) == 1
    return bool(piece.before or piece.relations) or is_tag or first in (r"\mathrm", UNIT)


def _pieces(tokens: list[Token]) -> list[_Fragment]:
    pieces, outside = [_Fragment()], set(top_level(tokens))
    for i, token in enumerate(tokens):
        after = tokens[i + 1] if i + 1 < len(tokens) else None
        is_full_stop = token.text == "." and (
            after is None or after.gap >= Gap.WIDE or after.text in _SEPARATORS
        )
        is_end = is_full_stop or (after is None and token.text in _END_OF_PROOF)
        is_separator = i in outside and (token.text in _SEPARATORS or is_end)
        is_parted = i in outside and (token.gap >= Gap.WIDE or _starts_tag(tokens, i))
        if pieces[-1].tokens and (is_separator or is_parted):
            pieces.append(_Fragment())
        (pieces[-1].before if is_separator else pieces[-1].tokens).append(token)
    return pieces


def _starts_tag(tokens: list[Token], i: int) -> bool:
    """Does a condition such as (T < T_c) start here, after a space?"""
    if tokens[i].text != "(" or not tokens[i].gap or not i or tokens[i - 1].text in RELATIONS:
        return False
    inside = itertools.takewhile(lambda token: token.text != ")", tokens[i + 1 :])
    return any(token.text in RELATIONS for token in inside)


def _at_arrow(piece: _Fragment) -> list[_Fragment]:
    """In a = b → c = d, the arrow means "hence"."""
    texts = [sign.text for sign in piece.relations]
    if texts == ["=", r"\to", "="] or (
        texts[:2] == [r"\to", "="] and piece.tokens[0].text == r"\to"
    ):
        arrow = piece.relations[texts.index(r"\to")]
        if not arrow.note:
            i = piece.tokens.index(arrow)
            return [
                _Fragment(piece.tokens[:i], piece.before),
                _Fragment(piece.tokens[i + 1 :], [arrow]),
            ]
    return [piece]


def _math_in(prose: Token) -> list[list[Token]]:
    r"""Return the formulas of a remark such as \text{for $x \ll 1$}."""
    dollars = [i for i, token in enumerate(prose.note) if token.text == "$"]
    pairs = zip(dollars[::2], dollars[1::2], strict=False)
    return [prepared(list(prose.note[a + 1 : b])) for a, b in pairs]


def _continues(
    last: Statement, piece: _Fragment, following: _Fragment | None, is_open: bool
) -> bool:
    first, is_implied = piece.tokens[0], any(t.text in _IMPLICATIONS for t in piece.before)
    if first.text in RELATIONS:
        return True
    if is_implied or not is_open:
        return False
    if last.tokens[-1].text in (*RELATIONS, *OPERATORS):
        return True
    if piece.before:
        is_remark = all(token.text == PROSE for token in piece.before)
        return is_remark and first.text in OPERATORS and not piece.relations
    if first.text == UNIT:
        return True
    if not last.chain()[1]:
        return first.text in OPERATORS or first.gap is not Gap.BREAK or not piece.relations
    if first.text in OPERATORS:
        if not piece.relations or first.text != "-":
            return True
        sign = piece.tokens.index(piece.relations[0])
        has_own_column = any(token.is_aligned for token in piece.tokens[sign : sign + 2])
        return first.gap is Gap.BREAK and not has_own_column
    if piece.relations or first.gap is not Gap.BREAK:
        return False
    # A row without a relation is a further factor, or else the left side of the next row.
    is_left_side = bool(following and following.tokens and following.tokens[0].text in RELATIONS)
    is_tag = first.text == "(" and any(t.text in RELATIONS for t in piece.tokens)
    return not is_tag and (first.is_aligned or not is_left_side)


def _append(statement: Statement, tokens: list[Token]) -> None:
    """A sign at the end of a row may be repeated at the start of the next."""
    last, first = statement.tokens[-1].text, tokens[0].text
    if (last == first and first in OPERATORS) or (last in RELATIONS and first in RELATIONS):
        statement.tokens.pop()
    statement.tokens += tokens


def _is_condition(piece: _Fragment, following: _Fragment | None) -> bool:
    """Is it a remark on the statement before it, such as "for x > 0" or "i = 1, 2"?"""
    signs = [sign.text for sign in piece.relations]
    starts_row = any(token.gap is Gap.BREAK for token in (*piece.before[:1], piece.tokens[0]))
    if any(token.text in _IMPLICATIONS for token in piece.before):
        return False
    if not signs:
        return not (following and following.tokens and following.tokens[0].text in RELATIONS)
    is_short = len(piece.tokens) < 12
    is_introduced = CONDITION_WORDS.intersection(piece.words) or any(
        t.text == r"\forall" for t in piece.before
    )
    if is_introduced and piece.tokens[0].gap is not Gap.BREAK:
        return is_short or not set(signs).intersection(_EQUALITIES)
    is_list = bool(following and following.before and following.tokens and not following.relations)
    is_bound = not set(signs).intersection(_EQUALITIES) and not starts_row
    return is_short and (is_bound or (is_list and piece.tokens[-1].text.isdigit()))
