"""The labelled equations of a .tex file."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbsym.errors import ParseError
from gibbsym.tex.read.parser import read
from gibbsym.tex.read.symbols import Name, argument_end, declare, read_name, spelling, starts_name
from gibbsym.tex.read.tokens import MAX_LENGTH, Misread, Token, cleaned, group_end, raw_tokens

_ENVIRONMENT = re.compile(
    r"\\begin\{((equation|align|multline|gather|eqnarray|flalign)\*?)\}(.*?)\\end\{\1\}", re.DOTALL
)
_DEFINING = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\def", r"\DeclareMathOperator")
_RELATIONS = {"=": "==", r"\le": "<=", r"\ge": ">=", "<": "<", ">": ">"}
_NEARLY = (r"\approx", r"\simeq")
_LOOSE = (*_NEARLY, r"\sim", r"\propto")
_OPENING, _CLOSING = ("{", r"\begin"), ("}", r"\end")


@dataclass
class Side:
    value: Any
    relation: str | None  # to the side before
    place: str


@dataclass
class Equation:
    """One labelled equation, or a chain of them. Pass it to `gs.claim` as the printed side."""

    manuscript: "Manuscript"
    tokens: list[Token]

    def sides(self, named: bool = False, to_order: bool = False) -> list[Side]:
        """Read each side. If `named`, a first side such as Z(λ) only names the rest.

        ≈ is an equation only in a claim that states its order.
        """
        tokens, spans = self._spans()
        parts = []
        for start, stop in spans:
            relation, part = tokens[start - 1].text if start else "", tokens[start:stop]
            if part and part[-1].text == ":" and stop < len(tokens):  # the colon of :=
                part.pop()
            parts.append(("=" if to_order and relation in _NEARLY else relation, part))
        if named and len(parts) > 1 and self._is_name(parts[0][1]):
            parts = parts[1:]
        elif named and len(parts) > 1:
            try:
                self._side(*parts[0])
            except ParseError as error:
                raise ParseError(
                    f"{error}\nTo leave out the first side, take the equation's .rest"
                ) from None
        return [self._side(relation, part) for relation, part in parts]

    def _is_name(self, tokens: list[Token]) -> bool:
        """One expectation value ⟨…⟩, or a symbol that has no meaning yet: Z, Z(β, h) or ln Z."""
        texts = [token.text for token in tokens]
        if texts[:1] == [r"\langle"] and texts.count(r"\rangle") == 1:
            rest = texts.index(r"\rangle") + 1
            return rest == len(texts) or (
                texts[rest] == "_" and argument_end(tokens, rest + 1) == len(texts)
            )
        start = int(texts[:1] in ([r"\ln"], [r"\log"]))
        if len(texts) == start or not starts_name(texts[start]):
            return False
        name, end, _ = read_name(tokens, start)
        value = self.manuscript.symbols.get(name._replace(upper=""))
        if name.upper.lstrip("-").isdigit() or name.base in ("e", r"\pi"):
            return False
        if value is not None:
            return value.is_Symbol and not (name.upper or start or texts[end:])
        called = texts[end : end + 1] == ["("] and texts.count(")") == 1 and texts[-1] == ")"
        return end == len(texts) or called

    def _side(self, relation: str, tokens: list[Token]) -> Side:
        file = self.manuscript
        place = file.place((tokens or self.tokens)[0].start)
        if relation in _LOOSE:
            raise ParseError(
                f"{place}: {relation} is no exact relation; give an `order`, or take one .side(i)"
            )
        try:
            return Side(read(tokens, file.source, file.symbols), _RELATIONS.get(relation), place)
        except Misread as error:
            raise ParseError(f"{file.place(error.offset) if tokens else place}: {error}") from None

    def _spans(self) -> tuple[list[Token], list[tuple[int, int]]]:
        tokens = cleaned(self.tokens)
        cuts = [
            i
            for i, (t, depth) in enumerate(zip(tokens, _depths(tokens), strict=True))
            if not depth and t.text in (*_RELATIONS, *_LOOSE)
        ]
        return tokens, list(zip([0, *(i + 1 for i in cuts)], [*cuts, len(tokens)], strict=True))

    def side(self, index: int) -> "Equation":
        """Return one side as an equation of its own; −1 is the last."""
        tokens, spans = self._spans()
        return Equation(self.manuscript, tokens[slice(*spans[index])])

    @property
    def rest(self) -> "Equation":
        """The chain without its first side."""
        tokens, (first, *_) = self._spans()
        return Equation(self.manuscript, tokens[first[1] + 1 :])


def _depths(tokens: list[Token]) -> Iterator[int]:
    depth = 0
    for token in tokens:
        depth += token.text.startswith(_OPENING)
        yield depth
        depth -= token.text.startswith(_CLOSING)


class Manuscript:
    """A .tex file whose equations may use these symbols. Index it by `\\label`."""

    def __init__(self, path: str | Path, symbols: Any) -> None:
        # Only the math is read, so prose in an older encoding does no harm.
        self.path, self.source = Path(path), Path(path).read_text("utf-8-sig", "replace")
        self.symbols: dict[Name, Any] = declare(symbols)
        self._macros = dict(_definitions(raw_tokens(self.source)))
        self._labelled: dict[str, list[list[Token]]] = {}
        uncommented = re.sub(
            r"(\\.)|%.*", lambda m: m.group(1) or " " * len(m.group()), self.source
        )
        for match in _ENVIRONMENT.finditer(uncommented):
            tokens = raw_tokens(self.source, *match.span(3))
            whole = match.group(2) in ("equation", "multline")
            for statement in [tokens] if whole else _statements(tokens):
                for i in (i for i, token in enumerate(statement) if token.text == r"\label"):
                    label = re.match(
                        r"\\label\s*\{([^}]*)\}", self.source[statement[i].start :][:500]
                    )
                    self._labelled.setdefault(label.group(1) if label else "", []).append(statement)

    def place(self, offset: int) -> str:
        return f"{self.path}:{self.source.count(chr(10), 0, offset) + 1}"

    def __getitem__(self, label: str) -> Equation:
        if label not in self._labelled:
            close = difflib.get_close_matches(label, self._labelled, 1)
            raise ParseError(
                f"{self.path} has no equation labelled {label!r}"
                + (f"; did you mean {close[0]!r}?" if close else "")
            )
        first, *others = self._labelled[label]
        if others:
            raise ParseError(f"{self.place(others[0][0].start)}: the label {label!r} is used twice")
        return Equation(self, self._expanded(first))

    def _expanded(self, tokens: list[Token]) -> list[Token]:
        """Expand the file's own commands. Their tokens keep the place at which they are used."""
        pending, result = tokens[::-1], []
        for _ in range(MAX_LENGTH):
            if not pending or len(pending) > MAX_LENGTH:
                break
            token = pending.pop()
            if token.text not in self._macros:
                result.append(token)
                continue
            count, body = self._macros[token.text]
            if count is None:
                raise ParseError(
                    f"{self.place(token.start)}: "
                    f"{token.text} has an optional argument or several definitions"
                )
            arguments = [_pop_argument(pending) for _ in range(count)]
            expansion, parameter = [], False
            for before, part in zip([None, *body], body, strict=False):
                if parameter and part.text.isdigit() and 0 < int(part.text) <= count:
                    expansion += arguments[int(part.text) - 1]
                elif part.text != "#":
                    # Digits must stay adjacent to each other, and to nothing else.
                    run = (
                        before
                        and before.text in "0123456789."
                        and part.start == before.start + 1
                        and expansion
                    )
                    expansion.append(
                        Token(part.text, expansion[-1].start + 1 if run else token.start)
                    )
                parameter = part.text == "#"
            pending += expansion[::-1]
        if pending:
            raise ParseError(
                f"{self.place(tokens[0].start)}: the commands of this equation expand without end"
            )
        return result


def _pop_argument(pending: list[Token]) -> list[Token]:
    taken, depth = [], 0
    while pending:
        taken.append(pending.pop())
        if (depth := depth + (taken[-1].text == "{") - (taken[-1].text == "}")) <= 0:
            break
    return taken[1:-1] if len(taken) > 1 else taken


def _definitions(tokens: list[Token]) -> Iterator[tuple[str, tuple[int | None, list[Token]]]]:
    seen = set()
    for start in (i for i, token in enumerate(tokens[:-2]) if token.text in _DEFINING):
        i = start + 1 + (tokens[start + 1].text == "*")
        end = group_end(tokens, i)
        name = spelling(tokens[i:end])
        opening = next(
            (j for j in range(end, min(end + 40, len(tokens))) if tokens[j].text == "{"), None
        )
        if opening is None:
            continue
        signature = spelling(tokens[end:opening])
        body = tokens[opening : group_end(tokens, opening)]
        simple = re.fullmatch(r"\[(\d)\]|(?:#(\d))*", signature)
        count = (
            int(simple.group(1) or simple.group(2) or 0) if simple and name not in seen else None
        )
        operator = tokens[start].text == r"\DeclareMathOperator"
        seen.add(name)
        body = [Token(r"\operatorname", body[0].start), *body] if operator else body[1:-1]
        yield name, (count, [token for token in body if token.text != r"\ensuremath"])


def _statements(tokens: list[Token]) -> list[list[Token]]:
    """Split rows into statements. A row continues the last one unless it has a left-hand side."""
    rows: list[list[Token]] = [[]]
    for token, depth in zip(tokens, _depths(tokens), strict=True):
        rows[-1].append(token)
        if token.text == "\\\\" and not depth:
            rows.append([])
    statements: list[list[Token]] = []
    for row in rows:
        plain = cleaned(rows[0][-1:] + row if statements else row)
        relations = [
            i
            for i, (t, d) in enumerate(zip(plain, _depths(plain), strict=True))
            if not d and t.text in (*_RELATIONS, *_LOOSE)
        ]
        dangling = (
            bool(statements)
            and cleaned(statements[-1])[-1:]
            and cleaned(statements[-1])[-1].text in ("+", "-", "=", r"\times", r"\cdot")
        )
        aligned_first = (
            next((t.text for t in row if t.text not in (r"\nonumber", r"\notag")), "") == "&"
        )
        fresh = (
            relations
            and relations[0] > 0
            and not dangling
            and not (aligned_first and plain[0].text in ("+", "-", r"\times", r"\cdot"))
        )
        if fresh or not statements:
            statements.append([])
        statements[-1] += row
    return statements
