"""Run the sidecar's fold over every branch of a session file, counting as it goes."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import chain, pairwise
from pathlib import Path

from ..core.tracking.fold import Fold, text_of
from ..core.tracking.ledger import Ledger
from ..protocol import Json
from ..stored import Override, Restore, RestoreMessage
from .findings import CompactionFinding, Findings, Stretch, context_tokens, recorded_cost
from .judge import NameJudge
from .presence import BranchState
from .session_file import SessionFile


def audit(path: Path, progress: Callable[[int], object] = lambda _: None) -> Findings:
    """Raises BadSession or OSError."""
    file = SessionFile(path)
    replay = _Replay(file)
    for batch, following in pairwise(chain([[]], file.batches(progress), [[]])):
        replay.fold.look_ahead(following)
        replay.run(batch)
    notes = replay.findings.notes
    if skipped := file.skipped_lines + replay.malformed:
        notes.append(f"{skipped} incomplete or damaged line(s) skipped")
    notes += [f"{why} skill-reinject entries skipped" for why in sorted(replay.fold.skipped)]
    return replay.findings


class _Replay:
    def __init__(self, file: SessionFile) -> None:
        self.findings = Findings(str(file.path))
        self.fold = Fold()
        self.malformed = 0
        self._judge = NameJudge(file.cwd)
        self._positions: dict[object, int] = {}
        self._count = 0
        self._last_id: object = None
        # The branch at each position at which it changed, for the entries that fork from there.
        self._changes = [-1]
        self._branches = [BranchState(Ledger(), (), None)]
        self._last_asked: BranchState | None = None

    def run(self, entries: list[Json]) -> None:
        for position, entry in enumerate(entries, self._count):
            branch = self._branches[-1]
            try:
                if entry["parentId"] != self._last_id:
                    parent = self._positions.get(entry["parentId"], -1)
                    branch = self._branches[bisect_right(self._changes, parent) - 1]
                self._last_id = entry["id"]
                self._positions[self._last_id] = position
                branch = self._step(branch, entry, position)
            except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
                self.malformed += 1
            if branch is not self._branches[-1]:
                self._changes.append(position)
                self._branches.append(branch)
        self._count += len(entries)

    def _step(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        ledger = self.fold.step(branch.ledger, entry, self._judge)
        if ledger is not branch.ledger:
            branch = branch.with_ledger(ledger)
        match entry["type"]:
            case "message":
                message = entry["message"]
                if message["role"] == "assistant":
                    self._count_request(branch, message)
                elif message.get("usage"):
                    self.findings.other.add(message["usage"])
                if branch.texts and not message.get("excludeFromContext"):
                    text = text_of(message.get("content") or message.get("output"))
                    return branch.with_text(position, text)
            case "compaction":
                return self._compact(branch, entry, position)
            case "custom_message":
                ours = entry.get("customType") == Restore.custom_type
                return self._restoring(branch, position, text_of(entry.get("content")), ours)
            case "custom":
                return self._custom(branch, entry, position)
            case "context_edit":
                target = self._positions.get(entry["targetId"], -1)
                text = text_of((entry.get("replacement") or {}).get("content"))
                return branch.keeping(lambda h: h.position != target or h.text.found_in(text))
            case "branch_summary":
                self.findings.other.add(entry.get("usage"))
                return branch.with_text(position, entry.get("summary") or "")
            case "usage":
                self.findings.other.add(entry.get("usage"))
        return branch

    def _count_request(self, branch: BranchState, message: Json) -> None:
        findings, usage = self.findings, message.get("usage")
        findings.conversation.add(usage)
        size = context_tokens(usage)
        if not (size or message.get("content")) and _was_aborted(message):
            return  # Pi records these even when nothing was sent.
        if branch is not self._last_asked:
            self._last_asked = branch
            if not findings.stretches or findings.stretches[-1].skills != branch.presence:
                findings.stretches.append(Stretch(findings.requests, branch.presence))
            if branch.compaction:
                branch.compaction.used = True
        findings.context_sizes.append(size)
        findings.blind_requests += branch.blind

    def _compact(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        first_kept = self._positions.get(entry.get("firstKeptEntryId"), position)
        branch = branch.keeping(lambda h: h.position >= first_kept and not h.transient)
        branch = branch.with_text(position, entry.get("summary") or "", transient=True)
        before = entry.get("tokensBefore")
        found = CompactionFinding(
            timestamp=str(entry.get("timestamp", "")),
            after_request=self.findings.requests,
            tokens_before=before if type(before) is int else None,
            cost=recorded_cost(entry.get("usage")),
            lost=branch.names("lost"),
            kept=branch.names("loaded", "restored"),
        )
        self.findings.compactions.append(found)
        self.findings.compaction.add(entry.get("usage"))
        return BranchState(branch.ledger, branch.holders, found)

    def _custom(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        if entry.get("customType") not in (RestoreMessage.custom_type, Override.custom_type):
            return branch
        match self.fold.load(entry):
            case RestoreMessage(parts=parts):
                return self._restoring(branch, position, "\n".join(parts), True, transient=True)
            case Override(key="enabled", enabled=False):
                return branch.keeping(lambda holder: not (holder.ours and holder.transient))
        return branch

    def _restoring(
        self, branch: BranchState, position: int, text: str, ours: bool, transient: bool = False
    ) -> BranchState:
        branch = branch.with_text(position, text, ours, transient)
        if found := branch.compaction:
            back = set(found.restored + branch.names("restored"))
            found.restored = [name for name in found.lost if name in back]
        return branch


def _was_aborted(message: Json) -> bool:
    return message.get("stopReason") == "aborted" or "aborted" in str(message.get("errorMessage"))
