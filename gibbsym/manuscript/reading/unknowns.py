"""What is not understood becomes an object of its own: an unknown command, a set or a condition.

Such an object equals only itself, so it can take part in a proof. Its name starts with `UNKNOWN`,
which keeps it out of every accusation.
"""

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.display.brackets import UPRIGHT, bracket_after, script_end, unbraced
from gibbsym.manuscript.display.written_names import head_of, is_argument_list, written
from gibbsym.manuscript.notation.spelling import UNKNOWN, VERBATIM, atom
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.symbolic.latex.read.tokens import Token, group_end, spaced


def letters_in(tokens: list[Token]) -> list[sp.Symbol]:
    """Return the symbols among some tokens, such as i and j in ⟨ij⟩. An upright word is none."""
    found, i = [], 0
    while i < len(tokens):
        name = written(tokens, i) if tokens[i].text != "{" else None
        if name and not name.base.startswith(r"\mathrm"):
            found.append(sp.Symbol(head_of(name)))
        is_word = not name and tokens[i].text in UPRIGHT
        i = name.end if name else script_end(tokens, i) if is_word else i + 1
    return list(dict.fromkeys(found))


def verbatim(p: InformalReader, tokens: list[Token], is_operator: bool = False) -> sp.Expr:
    """Return an object for tokens that are not read. It depends on every symbol among them."""
    p.account_for(tokens)
    typed = "".join(
        spaced(token.note) or token.text + " " * token.text[1:].isalpha() for token in tokens
    )
    return atom(VERBATIM + typed.strip(), list(letters_in(tokens)), is_operator)


def acts_on_what_follows(p: InformalReader) -> bool:
    """Might the unknown command that is next be a function or an operation, such as sin or mod?

    It is a symbol if it has arguments in braces, or ends a term anywhere in its section.
    """
    end = p.i + 1
    while p.peek(end - p.i) in ("_", "^"):
        end = script_end(p.tokens, end + 1)
    bracket = bracket_after(p.tokens, end)
    has_arguments = p.peek(1) in ("{", "[") or (bracket and is_argument_list(bracket[0]))
    is_last = end >= len(p.tokens)
    return not (has_arguments or is_last or p.peek() in p.scope.habits.standalone)


def operation(p: InformalReader, before: list[sp.Expr]) -> sp.Expr:
    """Read an unknown command as a function of the rest of its term, and of what precedes it."""
    start, end = p.i, p.i + 1
    while p.peek(end - start) in ("_", "^"):
        end = script_end(p.tokens, end + 1)
    name = p.label(p.tokens[start:end])
    p.i = end
    operands = [sp.Mul(*before)] * bool(before) + ([p.term()] if p.at_factor() else [])
    return atom(UNKNOWN + name, operands, is_operator=True)


def command(p: InformalReader) -> sp.Expr:
    """Read an unknown command, with its subscript and its arguments. It may be an operator."""
    start = p.i
    if p.peek().startswith(r"\begin"):
        ending = p.peek().replace("begin", "end", 1)
        while p.peek() and not p.take(ending):
            p.i += 1
        return verbatim(p, p.tokens[start : p.i], is_operator=True)
    if acts_on_what_follows(p):
        return operation(p, [])
    p.i += 1
    parts: list[list[Token]] = []
    while p.peek() in ("{", "_") or _at_arguments(p):
        is_script = p.take("_")
        bracket = None if is_script or p.peek() == "{" else bracket_after(p.tokens, p.i)
        end = bracket[1] if bracket else (script_end if is_script else group_end)(p.tokens, p.i)
        parts.append(bracket[0] if bracket else unbraced(p.tokens[p.i : end]))
        p.i = min(end, len(p.tokens))
    typed = p.tokens[start : p.i]
    if any(token.text in ("_", "[") for token in typed[1:2]):
        return verbatim(p, typed, is_operator=True)
    try:
        return atom(UNKNOWN + typed[0].text, [p.read(part) for part in parts], is_operator=True)
    except GibbsymError:  # its arguments are no formulas
        return verbatim(p, typed, is_operator=True)


def _at_arguments(p: InformalReader) -> bool:
    bracket = bracket_after(p.tokens, p.i)
    is_option = p.peek() == "[" and p.peek(-1).startswith("\\")
    may_be_called = p.peek(-1) == "}" and p.peek() == "("  # and nothing says that it is linear
    return bracket is not None and (is_option or may_be_called or is_argument_list(bracket[0]))
