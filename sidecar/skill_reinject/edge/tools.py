"""The two tools that run inside Pi. Each is imported when asked for, so it never slows a start."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from .. import __version__
from ..core.names import COMMAND
from ..core.services import Diagnostics
from ..core.text import printable
from ..protocol import Host
from ..settings import Configuration, Settings
from .log import log_path

HINT = f"For each compaction: {COMMAND} audit details"


class ToolsInPi:
    def __init__(self, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress

    def audit(self, host: Host, settings: Settings, with_details: bool) -> str:
        from ..audit import plain_text
        from ..audit.survey import survey

        if not (host.session_file and os.path.exists(host.session_file)):
            return "There is nothing to audit: Pi has saved no file for this session."
        paths = [Path(host.session_file)]
        result = survey(paths, paths, lambda _: settings, progress=lambda _: self._on_progress())
        shown = result.sessions if with_details else None
        errors = [printable(f"Not read: {path}: {why}") for path, why in result.errors.items()]
        return "\n".join(errors or plain_text.render(result, shown, HINT))

    def doctor(self, host: Host, configuration: Configuration, session: Diagnostics) -> str:
        from .. import places
        from ..doctor import checks, room

        findings = [
            checks.Finding("ok", "sidecar", f"version {__version__} answers"),
            checks.Finding("ok", "Python", f"{sys.version.split()[0]}, at {sys.executable}"),
            checks.Finding("ok", "extension", str(places.extension())),
            checks.pi_version(host.version),
            *checks.settings(configuration),
            *room.findings(session.outlook, session.selected_model, configuration, host.version),
            *room.server(session),
            *checks.filters(configuration, session),
            *checks.subagents(configuration, host.commands, str(places.extension())),
            *checks.summaries(configuration, session.has_foreign_summary),
        ]
        return "\n".join(map(printable, [*map(str, findings), f"log: {log_path()}"]))
