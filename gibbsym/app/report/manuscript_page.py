"""The check of a manuscript as one web page, which needs no network and has no script.

Formulas are MathML, which browsers set themselves. The manuscript's text only ever becomes text.
"""

import html
from collections import Counter
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from gibbsym.app.report.own_files import MARK
from gibbsym.manuscript.findings import Finding, FindingStatus, ManuscriptCheck

_LONGEST_FORMULA = 6_000  # characters
#: Of what the converter gives, only these attributes are kept, so that no link or style gets in.
_ATTRIBUTES = ("mathvariant", "stretchy", "fence", "accent", "linethickness", "width", "form")
_RELATIONS = tuple("=≈≡∼∝≤≥")
_COLOURS = {
    FindingStatus.SUSPECT: "#c62828", FindingStatus.PROVED: "#2e7d32",
    FindingStatus.SUPPORTED: "#00838f", FindingStatus.PARTLY: "#a66a00",
    FindingStatus.OPEN: "#5e6bc0", FindingStatus.GIVEN: "#757575", FindingStatus.UNREAD: "#8d6e63",
}  # fmt: skip
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.45 system-ui, sans-serif }
body { max-width: 72rem; margin: 1.5rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; margin: 0; overflow-wrap: anywhere }
nav { position: sticky; top: 0; z-index: 1; padding: .5rem 0; background: Canvas }
label { margin-right: 1rem; white-space: nowrap; cursor: pointer }
article { border-left: 4px solid var(--colour); margin: 1rem 0; padding: .2rem .8rem }
article { scroll-margin-top: 6rem; overflow-wrap: anywhere }
article:target { display: block !important; background: #8882 }
b { color: var(--colour) }
p { margin: .3rem 0 }
small, .place { opacity: .7 }
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
.sides { gap: 0 1.5rem }
.sides > div, p { overflow-x: auto; overflow-y: hidden; padding-bottom: .2rem }
.sides small { display: block }
.sides math { math-style: normal; padding: .3rem 0 }
.repair { background: #c6282820; padding: .3rem .5rem }
"""


def _markup(element: Element) -> str:
    """The converter writes characters as entities, which are resolved before all is escaped."""
    kept = ((name, element.get(name)) for name in _ATTRIBUTES)
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in kept if value)
    inside = html.escape(html.unescape(element.text or "")) + "".join(map(_markup, element))
    return f"<{element.tag}{attributes}>{inside}</{element.tag}>"


def _side_by_side(math: Element) -> str:
    """Give each side of a chain its own formula, since browsers break no line within one."""
    sides = [""]
    for part in math[0]:
        sides += [""] * (html.unescape(part.text or "") in _RELATIONS)
        sides[-1] += _markup(part)
    return " ".join(f"<math>{side}</math>" for side in sides)


def _math(latex: str) -> str:
    """Typeset a formula. One that the converter fails on is shown as it is."""
    try:
        if len(latex) <= _LONGEST_FORMULA:
            return _side_by_side(convert_to_element(latex))
    except Exception:  # its errors have no common class, and a broken formula is no fault of ours
        pass
    return f"<code>{html.escape(latex)}</code>"


def _mixed(words: str) -> str:
    """Return text with formulas between dollar signs."""
    return "".join(_math(x) if i % 2 else html.escape(x) for i, x in enumerate(words.split("$")))


def _article(finding: Finding, anchor: str, anchors: dict[str, str]) -> str:
    place = html.escape(
        f"{finding.file}:{finding.line}" + f" ({finding.label})" * bool(finding.label)
    )
    sides = {"as written": finding.source, "read as": finding.reading}
    shown = "".join(f"<div><small>{name}</small>{_math(x)}</div>" for name, x in sides.items() if x)
    uses = (
        f'<a href="#{anchors[x]}">{html.escape(x)}</a>' if x in anchors else _mixed(x)
        for x in finding.uses
    )
    reason = _mixed(finding.reason) if finding.reading else html.escape(finding.reason)
    parts = [
        f'<p><b>{finding.status}</b> <span class="place">{place}</span></p>',
        f'<div class="sides">{shown}</div>',
        f'<p class="repair"><b>Repair</b> {_mixed(finding.repair)}</p>' * bool(finding.repair),
        f"<p><small>found</small> {reason}</p>" * bool(reason),
        f"<p><small>using</small> {', '.join(uses)}</p>" * bool(finding.uses),
        f"<p><small>try</small> <code>{html.escape(finding.hint)}</code></p>" * bool(finding.hint),
    ]
    return f'<article id="{anchor}" class="{finding.status}">{"".join(parts)}</article>'


def page(found: ManuscriptCheck, title: str) -> str:
    """Return the page, with the suspects first and a filter by status."""
    numbered = [(f"s{i}", finding) for i, finding in enumerate(found)]
    anchors = {f"{x.file}:{x.line}": anchor for anchor, x in numbered[::-1]}
    numbered.sort(key=lambda pair: pair[1].status is not FindingStatus.SUSPECT)
    counts = Counter(finding.status for finding in found)
    rules = (
        f".{status} {{ --colour: {colour} }}"
        f" body:has(#{status}:not(:checked)) article.{status} {{ display: none }}"
        for status, colour in _COLOURS.items()
    )
    boxes = (
        f'<label class="{status}"><input type="checkbox" id="{status}" checked>'
        f" <b>{counts[status]} {status}</b></label>"
        for status in _COLOURS
        if counts[status]
    )
    lines = [
        f"<!DOCTYPE html><!-- {MARK} -->",
        '<html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{html.escape(title)}</title>",
        "<style>", _STYLE, *rules, "</style>",
        f"<h1>{html.escape(title)}</h1><p>{found}.</p>",
        *(f"<p><small>{html.escape(note)}</small></p>" for note in found.notes),
        "<nav>", *boxes, "</nav>",
        *(_article(finding, anchor, anchors) for anchor, finding in numbered),
    ]  # fmt: skip
    return "\n".join(lines) + "\n"
