"""Follow one branch of a session, from its start or from a checkpoint (SPEC.md, "Resuming")."""

from collections.abc import Callable

from pydantic import ValidationError

from ... import __version__
from ...fingerprint import digest
from ...migration import Skipped
from ...protocol import Json
from ...record import Record
from ...stored import Checkpoint, Read
from . import tool_loads
from .fold import Fold, calls_in
from .judge import RegistryJudge
from .ledger import Ledger
from .registry import Registry
from .sizes import Sizes


class _State(Record):
    through: str
    ledger: Ledger
    sizes: Sizes
    open_calls: dict[str, Json]
    skipped: set[Skipped]


class _Sealed(Record):
    """Damage could leave a state that is valid, and wrong. The digest shows it."""

    text: str
    digest: str


class Branch:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.sizes = Sizes()
        self.fold = Fold()
        # The id of the last entry that has been taken in.
        self.through = ""
        # Set by a compaction, and by a replay of more than one batch.
        self.needs_checkpoint = False
        self._new_reads: list[Read] = []

    def resume(self, data: object) -> None:
        """A checkpoint that is missing, damaged or another release's is simply not used."""
        try:
            checkpoint = Checkpoint.model_validate(data)
            sealed = _Sealed.model_validate(checkpoint.state)
            state = _State.model_validate_json(sealed.text)
        except ValidationError:
            return
        is_whole = sealed.digest == digest(sealed.text) and state.through == checkpoint.through
        if is_whole and checkpoint.release == __version__:
            self.ledger, self.sizes, self.through = state.ledger, state.sizes, checkpoint.through
            self.fold.open_calls, self.fold.skipped = state.open_calls, state.skipped

    def wanted_results(self, entries: list[Json], registry: Registry) -> list[str]:
        """The ids of the tool results whose text has to be judged."""
        calls, wanted = self.fold.open_calls, []

        def look_at(entry: Json) -> None:
            nonlocal calls
            message = entry.get("message", {})
            if message.get("role") == "assistant":
                calls = calls_in(message)
            elif message.get("role") == "toolResult" and not self.fold.has_finding(entry["id"]):
                arguments = calls.get(message["toolCallId"], {})
                if tool_loads.is_result_wanted(registry, message["toolName"], arguments):
                    wanted.append(str(entry["id"]))

        _for_each(entries, look_at, registry)
        return wanted

    def take_in(self, entries: list[Json], registry: Registry) -> None:
        judge = RegistryJudge(registry)

        def step(entry: Json) -> None:
            self.ledger = self.fold.step(self.ledger, entry, judge)
            self.sizes = self.sizes.step(entry)
            self.needs_checkpoint |= entry["type"] == "compaction"
            self.through = str(entry["id"])

        _for_each(entries, step, registry)
        self._new_reads += judge.reads

    def caught_up(self) -> list[Read | Checkpoint]:
        """Call when the branch's last entry has been taken in. Returns what is to be stored."""
        to_store: list[Read | Checkpoint] = [*self._new_reads]
        if self.needs_checkpoint:
            to_store.append(self._checkpoint())
        self._new_reads, self.needs_checkpoint = [], False
        self.fold.drop_findings()
        return to_store

    def _checkpoint(self) -> Checkpoint:
        text = _State(
            through=self.through,
            ledger=self.ledger,
            sizes=self.sizes,
            open_calls=self.fold.open_calls,
            skipped=self.fold.skipped,
        ).model_dump_json()
        sealed = _Sealed(text=text, digest=digest(text))
        return Checkpoint(release=__version__, through=self.through, state=sealed.model_dump())


def _for_each(entries: list[Json], action: Callable[[Json], None], registry: Registry) -> None:
    monitor = registry.machine.monitor
    for entry in entries:
        monitor.still_working()
        try:
            action(entry)
        except Exception as error:
            # It would fail at every replay, and so end restoring for the whole session.
            monitor.log_skipped(error)
