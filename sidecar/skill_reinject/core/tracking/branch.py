"""Follow one branch of a session, as the shim sends its entries."""

from ...protocol import Json
from ...stored import Read
from ..budget.usage import UsageStats
from .detector import RegistryDetector
from .registry import Registry
from .replay import BlockDetector, Converter, LoadDetector, Replay
from .state import SessionState


class Branch:
    def __init__(self, convert: Converter) -> None:
        self.state = SessionState()
        self.usage = UsageStats()
        self.replay = Replay(convert)
        self._new_findings: list[Read] = []

    def take_in(self, entries: list[Json], registry: Registry) -> None:
        detector = RegistryDetector(registry, self.replay.texts)
        monitor = registry.services.monitor
        for entry in entries:
            monitor.still_working()
            try:
                # An entry is judged once, since its files may have changed since.
                self._step(entry, BlockDetector() if entry.get("isJudged") else detector)
            except Exception as error:
                # It would fail at every replay, and so end restoring for the whole session.
                monitor.log_skipped(error)
        self._new_findings += detector.findings

    def caught_up(self) -> list[Read]:
        """Call when the branch's last entry has been taken in. Returns what is to be stored."""
        findings, self._new_findings = self._new_findings, []
        self.replay.drop_findings()
        return findings

    def _step(self, entry: Json, detector: LoadDetector) -> None:
        self.usage = self.usage.after(entry)
        self.state = self.replay.step(self.state, entry, detector)
