"""Follow one branch of a session, as the shim sends its entries."""

from ...protocol import Json
from ...stored import Read
from ..budget.dropping import DropWatch
from ..budget.usage import UsageStats
from .circles import CircleWatch
from .detector import RegistryDetector
from .registry import Registry
from .replay import BlockDetector, Converter, LoadDetector, Replay
from .state import SessionState


class Branch:
    def __init__(self, convert: Converter) -> None:
        self.state = SessionState()
        self.usage = UsageStats()
        self.drops = DropWatch()
        self.circles = CircleWatch()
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
        """Returns the findings to store. Call it when the branch's last entry has been taken in."""
        findings, self._new_findings = self._new_findings, []
        self.replay.drop_findings()
        return findings

    def _step(self, entry: Json, detector: LoadDetector) -> None:
        self.usage = self.usage.after(entry)
        self.state = self.replay.step(self.state, entry, detector)
        self.circles.take_in(entry)
        self._watch_for_drops(entry)

    def _watch_for_drops(self, entry: Json) -> None:
        message = entry.get("message", {})
        if message.get("role") == "assistant":
            tokens = int(message.get("inputTokens") or 0)
            self.drops.note_answer(str(message.get("model")), tokens, message)
        elif message.get("role") == "toolResult":
            self.drops.note_result(message.get("textBytes", 0), bool(message.get("images")))
        else:
            self.drops.note_other(entry)
