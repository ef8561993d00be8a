"""`gibbsym check` on folders and archives, its page and its SARIF log."""

import gzip
import html
import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

import gibbsym as gs
from gibbsym.manuscript import checker
from gibbsym.manuscript.source import archives

MAIN = r"\documentclass{article}\begin{document}\input{parts/sums}\end{document}"
SUMS = "\\[ u = a + b \\]\n\\[ u^2 = a^2 + 2ab + b^2 \\]\n\\[ y = (a - b)^2 = a^2 - ab + b^2 \\]"
FILES = {"paper/main.tex": MAIN, "paper/parts/sums.tex": SUMS, "paper/run.py": "raise SystemExit"}


def packed(name, files):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, text in files.items():
                archive.writestr(path, text)
    elif name.endswith("gz"):
        with tarfile.open(name, "w:gz") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    else:
        for path, text in files.items():
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_text(text)
    return name


@pytest.mark.parametrize("name", ["folder", "a.zip", "a.tar.gz", "2401.00001.gz"])
def test_the_root_is_found_in_a_folder_or_an_archive(cli, name):
    result = cli("check", packed(name, FILES))
    assert result.exit_code == 1
    assert result.output.startswith(f"{name}/paper/parts/sums.tex:3: suspect")


def test_a_single_source_from_arxiv(cli):
    Path("2401.00001.gz").write_bytes(gzip.compress(SUMS.encode()))
    assert len(gs.check_manuscript("2401.00001.gz").suspects) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FILES | {"reply.tex": MAIN}, "2 root files (paper/main.tex, reply.tex)"),
        ({"notes.txt": "none"}, r"no .tex file in it has a \documentclass"),
        ({"a.tex": MAIN, "b.tex": "x" * (archives.MAX_SOURCES + 1)}, "bytes of TeX"),
        ({"a.tex": MAIN}, "no statement of a.zip could be read"),
    ],
    ids=["two roots", "no root", "too large", "nothing read"],
)
def test_an_archive_that_cannot_be_checked_exits_2(cli, files, message):
    result = cli("check", packed("a.zip", files))
    assert result.exit_code == 2
    assert message in result.output


def test_the_root_is_found_if_its_class_is_in_a_preamble(cli):
    body = r"\input{preamble} \begin{document} \[ 2 a = a + a \] \end{document}"
    files = {"preamble.tex": r"\documentclass{article}", "paper.tex": body}
    assert "1 proved" in cli("check", packed("a.zip", files)).output


def test_a_damaged_archive_is_named(cli):
    Path("a.zip").write_bytes(Path(packed("b.zip", FILES)).read_bytes()[:40])
    assert "a.zip: the archive cannot be read" in cli("check", "a.zip").output


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_an_archive_neither_writes_nor_reads_outside_its_folder(cli, tmp_path, name):
    (tmp_path / "private.tex").write_text(r"\[ s = 1 \]")
    root = rf"\documentclass{{article}} \[ a = 1 \] \input{{{tmp_path}/private}}"
    files = {"main.tex": root, f"{tmp_path}/out.tex": "x", f"../..{tmp_path}/out.tex": "x"}
    found = gs.check_manuscript(packed(name, files))
    assert [x.reading for x in found] == ["a = 1"]
    assert found.notes[0].startswith(f"{name}/main.tex:1:")
    assert not (tmp_path / "out.tex").exists()


def test_unread_statements_are_summed_up(cli):
    Path("a.tex").write_text("\\[ a = 1 \\]\n\\[ b + = 2 \\]\n\\[ c + = 3 \\]")
    assert "2 unread, first at a.tex:2: expected a term" in cli("check", "a.tex").output


def test_ctrl_c_shows_what_was_found_so_far(cli, monkeypatch):
    Path("a.tex").write_text(SUMS + r"\[ z = 1 \]")
    judge = checker.Checker._finding

    def interrupted(self, formula, judgements):
        if len(self.findings) == 3:
            raise KeyboardInterrupt
        return judge(self, formula, judgements)

    monkeypatch.setattr(checker.Checker, "_finding", interrupted)
    result = cli("check", "a.tex")
    assert result.exit_code == 130
    assert "a.tex:3: suspect" in result.output


def test_the_sarif_log_places_each_suspect(cli):
    cli("check", packed("my paper", FILES), "--report", "a.sarif")
    log = json.loads(Path("a.sarif").read_text())
    (result,) = log["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (log["version"], place["region"]) == ("2.1.0", {"startLine": 3, "endLine": 3})
    assert place["artifactLocation"]["uri"] == "my%20paper/paper/parts/sums.tex"
    assert "Repair: a factor" in result["message"]["text"]


@pytest.mark.parametrize("name", ["a.html", "a.sarif"])
def test_a_report_replaces_only_a_report(cli, name):
    folder = packed("folder", FILES)
    assert [cli("check", folder, "--report", name).exit_code for _ in range(2)] == [1, 1]
    Path(name).write_text("mine")
    assert cli("check", folder, "--report", name).exit_code == 2
    assert Path(name).read_text() == "mine"


def test_the_text_of_a_manuscript_stays_text_on_the_page(cli):
    attack = r"\text{<script>alert(1)</script>} \href{javascript:x}{y} \style{color:red}{z}"
    Path("<b>.tex").write_text(rf"\begin{{equation}} a = {attack} \label{{<i>}} \end{{equation}}")
    cli("check", "<b>.tex", "--report", "a.html")
    tags = re.findall(r"<[^>]*>", Path("a.html").read_text("utf-8"))
    assert not [x for x in tags if re.search("<script|<i>|javascript|color:red|https?:", x)]


IN_THE_BROWSER = """<script>
const shown = () => [...document.querySelectorAll("article")].filter(x => x.offsetHeight);
const seen = [shown().map(x => x.className)];
document.getElementById("given").click();
seen.push(shown().map(x => x.className));
document.querySelector("article.proved a").click();
seen.push(document.querySelector(":target .place").textContent, shown().length);
seen.push(document.querySelector("math").getBoundingClientRect().width > 0);
document.title = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_filter_and_the_links_work_in_a_browser(cli, tmp_path):
    cli("check", packed("folder", FILES), "--report", "a.html")
    Path("a.html").write_text(Path("a.html").read_text("utf-8") + IN_THE_BROWSER, "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *options, f"--user-data-dir={tmp_path}", (tmp_path / "a.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    everything = ["suspect", "given", "proved"]
    assert seen == [everything, ["suspect", "proved"], "parts/sums.tex:1", 3, True]
