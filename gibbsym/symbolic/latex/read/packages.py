"""The commands of well-known packages, rewritten in plain LaTeX.

These are `physics`, `physics2`, `derivative`, `diffcoeff`, `braket` and `siunitx`, and the boxes,
braces and colours that only decorate a formula. A manuscript's own definitions come first.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

from gibbsym.symbolic.latex.read.macros import filled
from gibbsym.symbolic.latex.read.stream import Stream
from gibbsym.symbolic.latex.read.tokens import MAX_LENGTH, NEW_ROW, Token, joined, raw_tokens

#: What stands for a unit of measurement.
UNIT = r"\unit"

# The arguments of each command, and what it stands for. m is an argument, o one in square brackets
# that may be left out, and _ is a script that may follow. A star is always passed over.
_TEMPLATES = {
    "abs absolutevalue": ("m", r"\left|#1\right|"),
    "norm": ("m", r"\|#1\|"),
    "order": ("m", r"O\left(#1\right)"),
    "comm commutator": ("mm", r"\left[#1,#2\right]"),
    "acomm anticommutator": ("mm", r"\left\{#1,#2\right\}"),
    "mel matrixel matrixelement": ("mmm", r"\langle#1|#2|#3\rangle"),
    "pqty": ("m", r"\left(#1\right)"),
    "bqty": ("m", r"\left[#1\right]"),
    "Bqty": ("m", r"\left\{#1\right\}"),
    "vqty": ("m", r"\left|#1\right|"),
    "pmqty": ("m", r"\begin{pmatrix}#1\end{pmatrix}"),
    "bmqty": ("m", r"\begin{bmatrix}#1\end{bmatrix}"),
    "vb vectorbold": ("m", r"\mathbf{#1}"),
    "va vectorarrow overleftrightarrow": ("m", r"\vec{#1}"),
    "vu vectorunit": ("m", r"\hat{#1}"),
    "vdot dotproduct": ("", r"\cdot"),
    "cross crossproduct": ("", r"\times"),
    "grad gradient": ("", r"\nabla"),
    "laplacian": ("", r"\nabla^2"),
    "curl": ("", r"\nabla\times"),
    "divergence": ("", r"\nabla\cdot"),
    "Tr tr trace Trace": ("", r"\operatorname{Tr}"),
    "qq qqtext": ("m", r"\quad\text{#1}\quad"),
    "intertext shortintertext": ("m", r"\\\text{, #1}\\"),
    "qc qcomma": ("", r",\quad"),
    "qand": ("", r"\quad\text{and}\quad"),
    "qfor qif": ("", r"\quad\text{for}\quad"),
    "qwhere qwith": ("", r"\quad\text{where}\quad"),
    "flatfrac nicefrac sfrac": ("mm", r"\frac{#1}{#2}"),
    "upe ee": ("", r"\mathrm{e}"),
    "upi iu": ("", r"\mathrm{i}"),
    "uppi": ("", r"\pi"),
    "d dif dl differential": ("", r"\mathrm{d}"),
    "pdif": ("", r"\partial_"),
    "cr tabularnewline": ("", NEW_ROW),
    "openone": ("", r"\mathbb{1}"),
    "iint": ("", r"\int"),
    "iiint": ("", r"\int"),
    "si unit": ("om", UNIT),
    "boxed Aboxed fbox ensuremath lefteqn shoveleft shoveright mathrel mathbin mathord mathclap "
    "mathllap mathrlap cancel bcancel xcancel underline mathnormal": ("m", "#1"),
    "smash": ("om", "#2"),
    "underbrace overbrace underbracket overbracket": ("om_", "#2"),
    "textcolor colorbox mathcolor": ("omm", "#3"),
    "cancelto": ("mm", "#2"),
}
_RULES = {"\\" + name: rule for names, rule in _TEMPLATES.items() for name in names.split()}
_PAIRS = {"(": ")", "[": "]", "|": "|", "<": ">", r"\{": r"\}", r"\|": r"\|"}
_SIZES = (r"\big", r"\Big", r"\bigg", r"\Bigg")
_DERIVATIVES = {
    r"\dv": r"\mathrm{d}", r"\derivative": r"\mathrm{d}", r"\odv": r"\mathrm{d}",
    r"\diff": r"\mathrm{d}", r"\pdv": r"\partial", r"\partialderivative": r"\partial",
    r"\diffp": r"\partial", r"\fdv": r"\delta",
}  # fmt: skip
_ARROWS = {r"\xrightarrow": r"\to", r"\xlongrightarrow": r"\to", r"\xlongequal": "="}
_ARROWS |= dict.fromkeys([r"\xRightarrow", r"\xLeftrightarrow"], r"\Rightarrow")
_POWER_OF_TEN = re.compile(r"([\d.]+)[eE]([-+]?\d+)")

_template = cache(raw_tokens)


def in_plain_latex(tokens: list[Token], has_physics: bool = False) -> list[Token]:
    r"""Rewrite the commands of packages. With `physics`, `\dv{x} f` is df/dx."""
    return _Rewriter(tokens, has_physics).run()


class _Rewriter:
    def __init__(self, tokens: list[Token], has_physics: bool) -> None:
        self.stream = Stream(tokens)
        self.has_physics = has_physics
        self.command, self.previous = Token("", 0), ""
        self.methods: dict[str, Callable[[], list[Token]]] = {}
        for names, method in {
            "qty quantity ab": self._brackets,
            "mqty": self._matrix,
            "dd": self._differential,
            "ev expval expectationvalue": self._expectation,
            "bra Bra": self._bra,
            "ket Ket": lambda: self._write(r"|#1\rangle", self._delimited("|", ">")),
            "braket Braket ip innerproduct": self._inner_product,
            "ketbra dyad op outerproduct": self._outer_product,
            "eval evaluated": lambda: self._write(r"\left.#1\right|", self.stream.argument()),
            "overset underset stackrel": self._stacked,
            "num": self._number,
            "SI": lambda: self._number() + self._unit(),
        }.items():
            self.methods |= {"\\" + name: method for name in names.split()}
        self.methods |= dict.fromkeys(_DERIVATIVES, self._derivative)
        self.methods |= dict.fromkeys(_ARROWS, self._arrow)

    def run(self) -> list[Token]:
        done: list[Token] = []
        work = 0  # nested commands copy their arguments, and some double them
        while self.stream:
            token = self.command = self.stream.pop()
            is_known = token.text in _RULES or token.text in self.methods
            if not is_known or work > MAX_LENGTH or token.note:
                done.append(token)
                self.previous = token.text
                continue
            self.stream.take("*")
            plain = self.methods.get(token.text, self._by_template)()
            work += len(plain) + 1
            self.stream.push(plain)
        return done

    def _write(self, template: str, *arguments: Sequence[Token]) -> list[Token]:
        if template == UNIT:
            return [self.command._replace(text=UNIT, note=(self.command,))]
        return filled(_template(template), arguments, self.command.start)

    def _by_template(self) -> list[Token]:
        signature, template = _RULES[self.command.text]
        arguments = []
        for kind in signature:
            if kind == "m":
                arguments.append(self.stream.argument())
            elif kind == "o":
                arguments.append(self.stream.option() or [])
            elif self.stream.take("_", "^"):
                if self.stream.peek() in (r"\text", r"\mathrm", r"\substack", r"\mathclap"):
                    self.stream.pop()
                self.stream.argument()
        return self._write(template, *arguments)

    def _braced(self) -> list[Token] | None:
        return self.stream.argument() if self.stream.peek() == "{" else None

    def _delimited(self, opening: str, closing: str) -> list[Token]:
        r"""An argument as in \ket{a}, or as in \ket|a> of `physics2`."""
        if self.stream.take(opening):
            return self.stream.until(closing)
        return self.stream.argument()

    def _brackets(self) -> list[Token]:
        self.stream.take(*_SIZES)
        opening = self.stream.peek()
        if opening in _PAIRS:
            left = self.stream.pop()
            inside = self.stream.until(_PAIRS[opening], opening)
            right = (inside or [left])[-1]._replace(text=_PAIRS[opening])
            return self._write(r"\left#1#2\right#3", [left], inside, [right])
        inside = self.stream.argument()
        if self.command.text == r"\qty" and not self.has_physics and self.stream.peek() == "{":
            self.stream.push(self._write("{#1}", inside))  # siunitx has the name too
            return self._number() + self._unit()
        return self._write(r"\left\{#1\right\}", inside)

    def _matrix(self) -> list[Token]:
        opening = self.stream.peek()
        rows = self.stream.option(opening, _PAIRS[opening]) if opening in _PAIRS else None
        kind = "vmatrix" if opening == "|" else "pmatrix"
        return self._write(rf"\begin{{{kind}}}#1\end{{{kind}}}", rows or self.stream.argument())

    def _differential(self) -> list[Token]:
        order = self.stream.option()
        sign = self._write(r"\mathrm{d}^{#1}", order) if order else self._write(r"\mathrm{d}")
        return sign + (self._braced() or [])

    def _derivative(self) -> list[Token]:
        stream, d = self.stream, _DERIVATIVES[self.command.text]
        orders = _orders(stream.option() or [])
        is_braced = stream.peek() == "{"
        if not is_braced and self.command.text == r"\diff":
            return self._write(r"\mathrm{d}")  # the name is as often given to the differential
        body = stream.argument()
        stream.take("/")
        if self.has_physics and is_braced and stream.peek() != "{":
            body, variables = [], [body]
        else:
            variables = _between_commas(stream.argument())
            if self.has_physics and d == r"\partial" and (second := self._braced()):
                variables.append(second)
        below: list[Token] = []
        orders += [self._write("1")] * (len(variables) - len(orders))
        for variable, own in zip(variables, orders, strict=False):
            below += self._write(d + " #1" if joined(own) == "1" else d + " #1^{#2}", variable, own)
        order = self._total(orders[: len(variables)])
        above = self._write(d + "^{#1}#2" if order else d + " #2", order, body)
        held = stream.option() if self.command.text == r"\diffp" else None
        template = r"\left(\frac{#1}{#2}\right)_{#3}" if held else r"\frac{#1}{#2}"
        return self._write(template, above, below, held or [])

    def _total(self, orders: list[list[Token]]) -> list[Token]:
        """Return the sum of a derivative's orders, or nothing for a first derivative."""
        if all(joined(order).isdigit() for order in orders):
            total = sum(int(joined(order)) for order in orders)
            return [] if total == 1 else self._write(str(total))
        return [token for order in orders for token in self._write("+#1", order)][1:]

    def _expectation(self) -> list[Token]:
        operator, state = self.stream.argument(), self._braced()
        if state:
            return self._write(r"\langle#2|#1|#2\rangle", operator, state)
        return self._write(r"\langle#1\rangle", operator)

    def _bra(self) -> list[Token]:
        state = self._delimited("<", "|")
        if self.stream.take(r"\ket"):
            return self._write(r"\langle#1|#2\rangle", state, self._delimited("|", ">"))
        return self._write(r"\langle#1|", state)

    def _inner_product(self) -> list[Token]:
        first = self._delimited("<", ">")
        second = self._braced()
        if second is None and (not self.has_physics or any(t.text == "|" for t in first)):
            return self._write(r"\langle#1\rangle", first)
        return self._write(r"\langle#1|#2\rangle", first, second or first)

    def _outer_product(self) -> list[Token]:
        ket = self._delimited("|", ">")
        bra = self._delimited("<", "|") if self.stream.peek() in ("<", "{") else ket
        return self._write(r"|#1\rangle\langle#2|", ket, bra)

    def _stacked(self) -> list[Token]:
        """What is set over a relation, such as x → 0, becomes its note."""
        note, base = self.stream.argument(), self.stream.argument()
        if len(base) != 1 or base[0].text in _RULES or base[0].text in self.methods:
            return base
        is_definition = base[0].text == "=" and "def" in joined(note).lower()
        text = r"\equiv" if is_definition else base[0].text
        return [base[0]._replace(text=text, note=tuple(note))]

    def _arrow(self) -> list[Token]:
        below, above = self.stream.option() or [], self.stream.argument()
        note = self._write("#1,#2", above, below) if above and below else above or below
        return [Token(_ARROWS[self.command.text], self.command.start, note=tuple(note))]

    def _number(self) -> list[Token]:
        self.stream.option()
        digits = self.stream.argument()
        if match := _POWER_OF_TEN.fullmatch(joined(digits)):
            product = rf"{match[1]}\times10^{{{match[2]}}}"
            is_operand = self.previous == "/" or self.stream.peek() == "^"
            return self._write(f"({product})" if is_operand else product)
        return digits

    def _unit(self) -> list[Token]:
        self.stream.argument()
        return self._write(UNIT)


def _orders(option: list[Token]) -> list[list[Token]]:
    """Return the orders in [2], [n], [2,1] or [order={2,1}]. Other keys only set the style."""
    items = _between_commas(option)
    for item in items:
        key, is_keyed, _ = joined(item).partition("=")
        if is_keyed and key in ("order", "ord"):
            value = item[len(key) + 1 :]
            return _between_commas(value[1:-1] if value and value[0].text == "{" else value)
    return [item for item in items if item and "=" not in joined(item)]


def _between_commas(tokens: list[Token]) -> list[list[Token]]:
    stream, parts = Stream(tokens), []
    while stream:
        parts.append(stream.until(","))
    return parts
