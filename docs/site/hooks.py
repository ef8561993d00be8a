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
# A browser leaves no space about the name of a function, and stretches every bracket.
FUNCTION = re.compile(r"<m[io]>(ln|exp|tr|max|det|sinh?|cosh?|tanh?)</m[io]>")
PLAIN_BRACKET = re.compile(r"<mo>(&#x027E8;|&#x027E9;|&#x0007C;|&#x02016;)</mo>")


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
        mathml = convert(source, display="block" if tag == "div" else "inline")
        if unknown := re.findall(r"\\[A-Za-z]+", mathml):
            LOG.warning("%s: cannot typeset %s in %s", page.file.src_uri, unknown[0], source)
        mathml = FUNCTION.sub(r'<mo lspace="0.1em" rspace="0.15em">\1</mo>', mathml)
        mathml = PLAIN_BRACKET.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', mathml)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    return FORMULA.sub(typeset, content)
