"""Follow one branch of a session, from its start or a checkpoint (docs/reference.md)."""

from collections.abc import Callable
from functools import cache

from pydantic import ValidationError

from ... import __version__
from ...fingerprint import digest
from ...protocol import Json, Open
from ...record import Record
from ...stored import Checkpoint, Read
from ..budget.usage import UsageStats
from .calls import calls_in
from .detector import RegistryDetector, is_result_wanted
from .migration import Skipped
from .registry import Registry
from .replay import BlockDetector, Replay
from .state import SessionState

# Replaying fewer is quick, and a checkpoint at every compaction would swell the session's file.
ENTRIES_BETWEEN_CHECKPOINTS = 200


class _State(Record):
    through: str
    state: SessionState
    history: UsageStats
    open_calls: dict[str, Json]
    skipped: set[Skipped]


class _Sealed(Record):
    """Damage, or another shape of the state, could leave one that is valid and wrong."""

    text: str
    digest: str


class Branch:
    def __init__(self) -> None:
        self.state = SessionState()
        self.history = UsageStats()
        self.fold = Replay()
        # The id of the last entry that has been taken in.
        self.through = ""
        self._since_checkpoint = 0
        self._may_checkpoint = False
        # An entry is judged once. Up to this one, that has been done.
        self._judged_through: str | None = None
        self._new_reads: list[Read] = []

    def open(self, event: Open) -> None:
        """A checkpoint that is missing, damaged or another release's is simply not used."""
        self._judged_through = event.last_of_ours
        try:
            checkpoint = Checkpoint.model_validate(event.checkpoint)
            sealed = _Sealed.model_validate(checkpoint.state)
            if checkpoint.release != __version__ or sealed.digest != _seal(sealed.text):
                return
            saved = _State.model_validate_json(sealed.text)
        except ValidationError:
            return
        if saved.through == checkpoint.through:
            self.state, self.history, self.through = saved.state, saved.history, saved.through
            self.fold.open_calls, self.fold.skipped = saved.open_calls, saved.skipped

    def wanted_results(self, entries: list[Json], registry: Registry) -> list[str]:
        """The ids of the tool results that came without their text, and have to be judged."""
        calls, wanted, judged_through = self.fold.open_calls, [], self._judged_through

        def look_at(entry: Json) -> None:
            nonlocal calls, judged_through
            message = entry.get("message", {})
            if message.get("role") == "assistant":
                calls = calls_in(message)
            elif message.get("role") == "toolResult" and "content" not in message:
                is_judged = judged_through or self.fold.has_finding(entry["id"])
                arguments = calls.get(message["toolCallId"], {})
                if not is_judged and is_result_wanted(registry, message["toolName"], arguments):
                    wanted.append(str(entry["id"]))
            if entry["id"] == judged_through:
                judged_through = None

        _for_each(entries, look_at, registry)
        return wanted

    def take_in(self, entries: list[Json], registry: Registry, has_more: bool) -> None:
        judge = RegistryDetector(registry)

        def step(entry: Json) -> None:
            is_judged = self._judged_through is not None
            self.through = str(entry["id"])
            if self.through == self._judged_through:
                self._judged_through = None
            self._may_checkpoint |= entry["type"] == "compaction"
            self.history = self.history.after(entry)
            self.state = self.fold.step(self.state, entry, BlockDetector() if is_judged else judge)

        _for_each(entries, step, registry)
        self._new_reads += judge.reads
        self._since_checkpoint += len(entries)
        self._may_checkpoint |= has_more

    def caught_up(self) -> list[Read | Checkpoint]:
        """Call when the branch's last entry has been taken in. Returns what is to be stored."""
        to_store: list[Read | Checkpoint] = [*self._new_reads]
        if self._may_checkpoint and self._since_checkpoint >= ENTRIES_BETWEEN_CHECKPOINTS:
            to_store.append(self._checkpoint())
            self._since_checkpoint = 0
        self._new_reads, self._may_checkpoint, self._judged_through = [], False, None
        self.fold.drop_findings()
        return to_store

    def _checkpoint(self) -> Checkpoint:
        text = _State(
            through=self.through,
            state=self.state,
            history=self.history,
            open_calls=self.fold.open_calls,
            skipped=self.fold.skipped,
        ).model_dump_json()
        sealed = _Sealed(text=text, digest=_seal(text))
        return Checkpoint(release=__version__, through=self.through, state=sealed.model_dump())


def _seal(text: str) -> str:
    return digest(_shape() + text)


@cache
def _shape() -> str:
    return str(_State.model_json_schema())


def _for_each(entries: list[Json], action: Callable[[Json], None], registry: Registry) -> None:
    monitor = registry.services.monitor
    for entry in entries:
        monitor.still_working()
        try:
            action(entry)
        except Exception as error:
            # It would fail at every replay, and so end restoring for the whole session.
            monitor.log_skipped(error)
