"""`gibbsym check` on lecture notes of growing length, and with each misprint put in."""

import re
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

from notes import MISPRINTS, notes
from timing import row

import gibbsym as gs


def checked(source):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "notes.tex")).write_text(source)
        start = time.process_time()
        return gs.check_manuscript(path), time.process_time() - start


def run():
    checked(notes()[0])
    for copies in (5, 50):
        source, _ = notes(copies=copies)
        displays = len(re.findall(r"\\\[|\\begin\{align", source))
        row(f"Notes with {displays} displays", checked(source)[1])
    outcomes = Counter()
    for source, line in map(notes, range(MISPRINTS)):
        found, _ = checked(source)
        outcomes.update(str(x.status) for x in found if x.line <= line <= x.end)
        outcomes["false alarms"] += sum(not x.line <= line <= x.end for x in found.suspects)
    print(f"\nOf {MISPRINTS} misprints:", ", ".join(f"{n} {key}" for key, n in outcomes.items()))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
