"""The suspects of a manuscript in SARIF 2.1.0, the OASIS format for editors and CI services."""

import json
from pathlib import Path
from urllib.parse import quote

from gibbsym import __version__
from gibbsym.app.report.own_files import MARK
from gibbsym.manuscript.findings import Finding, ManuscriptCheck

_RULE = {"id": "suspect", "shortDescription": {"text": "There is evidence of an error."}}


def _message(words: str) -> dict[str, str]:
    """Square brackets would start a link, so they are escaped."""
    return {"text": words.replace("$", "").replace("[", r"\[").replace("]", r"\]")}


def _location(folder: Path, file: str, first: int, last: int) -> dict[str, object]:
    path = folder / file
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
    region = {"startLine": first, "endLine": last}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _result(finding: Finding, folder: Path) -> dict[str, object]:
    places = (use.rpartition(":") for use in finding.uses)
    premises = [(file, int(line)) for file, _, line in places if line.isdecimal()]
    words = finding.reason + f". Repair: {finding.repair}" * bool(finding.repair)
    return {
        "ruleId": _RULE["id"],
        "level": "warning",
        "message": _message(words[:1].upper() + words[1:] + "."),
        "locations": [_location(folder, finding.file, finding.line, finding.end)],
        "relatedLocations": [
            {"id": i, "message": _message("A premise"), **_location(folder, file, line, line)}
            for i, (file, line) in enumerate(premises)
        ],
    }


def sarif(found: ManuscriptCheck, folder: Path) -> str:
    """Return the log. `folder` is that of the root file, as seen from where the command runs."""
    notes = [{"level": "note", "message": _message(note)} for note in found.notes]
    run = {
        "tool": {"driver": {"name": "gibbsym", "version": __version__, "rules": [_RULE]}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(finding, folder) for finding in found.suspects],
    }
    return json.dumps({"properties": {"note": MARK}, "version": "2.1.0", "runs": [run]}, indent=1)
