"""`pi-skill-reinject doctor`."""

import json
import os
import platform
from pathlib import Path

import typer

from .. import __version__
from ..doctor import installation
from ..doctor.checks import Finding
from ..edge.log import log_path
from ..places import Places
from ..settings import Configuration
from .configuration import configuration_for
from .terminal import out, say, table

STYLES = {"ok": "", "note": "yellow", "warn": "yellow", "FAIL": "red"}


def run(places: Places, pi: str, as_json: bool) -> None:
    project = Path.cwd()
    configuration = configuration_for(project, places)
    findings = []
    for finding in installation.findings(pi, project, configuration):
        findings.append(finding)
        if not as_json:
            say(str(finding), STYLES[finding.verdict])
    if as_json:
        _print_json(findings, configuration)
    else:
        _print_settings(configuration)
    raise typer.Exit(int(any(finding.verdict == "FAIL" for finding in findings)))


def _print_settings(configuration: Configuration) -> None:
    out.print()
    values = configuration.settings.model_dump(mode="json").items()
    rows = ([k, json.dumps(v, ensure_ascii=False), configuration.layers[k]] for k, v in values)
    table(["setting", "value", "from"], rows)
    out.print()
    for file in configuration.files:
        if os.path.exists(file.path):
            proviso = " (if Pi trusts it)" if file.layer == "project" else ""
            say(f"{file.layer}: {file.path}{proviso}")
    say(f"log: {log_path()}")


def _print_json(findings: list[Finding], configuration: Configuration) -> None:
    values = configuration.settings.model_dump(mode="json").items()
    report = {
        "version": __version__,
        "platform": platform.platform(),
        "findings": [finding._asdict() for finding in findings],
        "settings": {k: {"value": v, "from": configuration.layers[k]} for k, v in values},
        "files": {f.layer: f.path for f in configuration.files if os.path.exists(f.path)},
        "log": log_path(),
    }
    print(json.dumps(report, indent=2))
