"""MkDocs hooks, which turn Markdown that is written for a git host into the pages of a site."""

import html
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
LOG = logging.getLogger("mkdocs.hooks")

FENCE = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.M | re.S)
FORMULA = re.compile(r'<(span|div) class="arithmatex">\s*\\[(\[](.*?)\\[)\]]\s*</\1>', re.S)
# Where a browser would space latex2mathml's output otherwise than TeX does.
SPACING = [
    # The name of a function has a thin space on each side.
    (r"<m[io]>(ln|exp|tr|max|det|sinh?|cosh?|tanh?)</m[io]>",
     r'<mo lspace="0.1em" rspace="0.15em">\1</mo>'),
    # These are no binary operators: ⟨ ⟩ | ‖ / . ∂ ∞
    (r'<mo(?: (?:stretchy|fence)="false")*>(&#x0(?:27E8|27E9|007C|2016|002F|002E|2202|221E);)</mo>',
     r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>'),
    # Nor is a sign after = or an opening bracket.
    (r"((?:&#x0003D;|&#x00028;|&#x0005B;)</mo>)<mo>(&#x02212;)", r'\1<mo form="prefix">\2'),
    (r"(?<!&#x0003D;</mo>)<mi>(&#x000B1;)</mi>", r"<mo>\1</mo>"),
]  # fmt: skip


def on_files(files, config):
    """Add the README as the home page, and a list of each folder that a git host would show."""

    def add(path, text):
        files.append(File.generated(config, path, content=text))

    add("index.md", (ROOT / "README.md").read_text("utf-8").replace("](docs/", "]("))
    scripts = sorted((ROOT / "derivations").glob("*.py"))
    for script in scripts:
        add(f"derivations/{script.name}", script.read_text("utf-8"))
    add("derivations/index.md", listing("The derivations of Rau's paper", scripts))
    add("examples/index.md", listing("Example files", sorted(ROOT.glob("docs/examples/*.*"))))
    return files


def listing(title, paths):
    """Return a page that links to each file."""
    return f"# {title}\n\n" + "".join(f"- [`{path.name}`]({path.name})\n" for path in paths)


def on_page_markdown(markdown, **_):
    """Rewrite what a git host reads in one way and Python-Markdown in another."""

    def fence(match):
        language, name, text = match.groups()
        if language == "math":
            return f"$$\n{text}$$"
        return f'```{language} title="{name}"\n{text}```' if name else match[0]

    def table_row(match):
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), match[0])

    markdown = re.sub(r"\]\((?:\.\./)?(examples|derivations)\)", r"](\1/index.md)", markdown)
    return FENCE.sub(fence, re.sub(r"^\|.*", table_row, markdown, flags=re.M))


def on_page_content(content, page, **_):
    """Typeset each formula as MathML, which a browser shows with no script and no download."""

    def typeset(match):
        tag, source = match[1], html.unescape(match[2])
        if tag == "div":
            source = source.replace(r"\sum_", r"\sum\limits_")
        mathml = convert(source, display="block" if tag == "div" else "inline")
        if unknown := re.findall(r"\\[A-Za-z]+", mathml):
            LOG.warning("%s: cannot typeset %s in %s", page.file.src_uri, unknown[0], source)
        for pattern, spaced in SPACING:
            mathml = re.sub(pattern, spaced, mathml)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    return FORMULA.sub(typeset, content)
