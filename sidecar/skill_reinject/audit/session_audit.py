"""Run the sidecar's replay over every branch of a session file, counting as it goes."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from .. import old_formats
from ..core.budget.dropping import DropWatch
from ..core.file_text import FileText
from ..core.skill_format import split_blocks
from ..core.text import byte_length, clipped
from ..core.tracking.replay import Replay, source_of, text_of, time_of
from ..core.tracking.state import SessionState
from ..protocol import Json
from ..stored import PREFIX, Read, Restore, Snapshot
from .detector import NameDetector
from .findings import CompactionFinding, Findings, Spending, Stretch, context_tokens, recorded_cost
from .presence import NO_MESSAGE, BranchState
from .session_file import SessionFile
from .totals import Totals

NAME_LENGTH = 70


def audit(path: Path) -> Findings:
    """One session by itself. Raises BadSession or OSError."""
    return SessionAudit(SessionFile(path), Totals()).run()


class SessionAudit:
    def __init__(self, file: SessionFile, totals: Totals, has_relatives: bool = False) -> None:
        self._file = file
        self._totals = totals
        self._has_relatives = has_relatives
        self._first_prompt = self._given_name = ""
        self._findings = Findings(str(file.path))
        self._replay = Replay(old_formats.convert)
        self._detector = NameDetector(file.cwd)
        self._malformed = 0
        self._positions: dict[object, int] = {}
        self._count = 0
        self._last_id: object = None
        self._last_summary = -1
        # The branch at each position at which it changed, for the entries that fork from there.
        self._changes = [-1]
        self._known_texts: dict[str, FileText] = {}
        self._branches = [BranchState(SessionState(), self._known_texts)]
        self._last_asked: BranchState | None = None
        self._drops = DropWatch()

    def run(self, progress: Callable[[int], object] = lambda _: None) -> Findings:
        for batch, following in pairwise(chain([[]], self._file.batches(progress), [[]])):
            self._replay.look_ahead(following)
            self._run_batch(batch)
        self._findings.name = clipped(self._given_name or self._first_prompt, NAME_LENGTH)
        notes = self._findings.notes
        if skipped := self._file.skipped_lines + self._malformed:
            notes.append(f"{skipped} incomplete or damaged line(s) skipped")
        notes += [f"{why} skill-reinject entries skipped" for why in sorted(self._replay.skipped)]
        for found in self._findings.compactions:
            if found.counted:
                self._totals.restores += len(found.restored)
                for name in found.removed:
                    self._totals.skills[name].times_removed += 1
        return self._findings

    def _run_batch(self, entries: list[Json]) -> None:
        for position, entry in enumerate(entries, self._count):
            branch = self._branches[-1]
            try:
                if entry["parentId"] != self._last_id:
                    parent = self._positions.get(entry["parentId"], -1)
                    branch = self._branches[bisect_right(self._changes, parent) - 1]
                    self._drops.end_the_row()
                self._last_id = entry["id"]
                self._positions[self._last_id] = position
                before, branch = branch, self._step(branch, entry, position)
                if branch is not before and entry["type"] in ("message", "custom_message"):
                    self._count_reloads(before, branch, entry)
            except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
                self._malformed += 1
            if branch is not self._branches[-1]:
                self._changes.append(position)
                self._branches.append(branch)
        self._count += len(entries)
        self._findings.last_time = max([self._findings.last_time, *map(time_of, entries[-1:])])

    def _step(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        before = branch.state
        state = self._replay.step(before, entry, self._detector)
        self._first_prompt = self._first_prompt or state.runs.prompt
        # Runs and answers change the state all the time, and do not matter here.
        if state.step != before.step:
            is_ours = str(entry.get("customType")).startswith(PREFIX)
            if state.files is not before.files:
                self._note_texts(state, "" if is_ours else _text_in(entry))
            branch = branch.with_state(state, NO_MESSAGE if is_ours else position)
        if entry["type"] == "message":
            return self._message(branch, entry, position)
        self._drops.note_other(entry)
        match entry["type"]:
            case "compaction":
                return self._compact(branch, entry, position)
            case "custom_message":
                ours = entry.get("customType") == Restore.custom_type
                return _noting_restores(branch.with_text(position, text_of(entry["content"]), ours))
            case "custom":
                return self._custom(branch, entry, before)
            case "session_info":
                self._given_name = str(entry.get("name") or "")
            case "context_edit":
                target = self._positions.get(entry["targetId"], -1)
                text = text_of((entry.get("replacement") or {}).get("content"))
                return branch.keeping(lambda h: h.position != target).with_text(target, text)
            case "branch_summary":
                self._spend(self._findings.other, entry, entry.get("usage"))
                return branch.with_text(position, entry.get("summary") or "")
            case "usage":
                self._spend(self._findings.other, entry, entry.get("usage"))
        return branch

    def _message(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        message, text = entry["message"], _text_in(entry)
        if message["role"] == "assistant":
            self._count_request(branch, entry)
        elif message["role"] == "toolResult":
            self._drops.note_result(byte_length(text), _has_an_image(message.get("content")))
        else:
            self._drops.note_other(entry)
        if message["role"] != "assistant" and message.get("usage"):
            self._spend(self._findings.other, entry, message["usage"])
        if not text or not branch.texts or message.get("excludeFromContext"):
            return branch
        return branch.with_text(position, text)

    def _note_texts(self, state: SessionState, shown: str) -> None:
        """Keeps each whole text that an entry has loaded, to find it in other messages too."""
        wanted = {file.copy.file_digest for file in state.files.values()} - self._known_texts.keys()
        candidates = [FileText(block.body, "file") for block in split_blocks(shown)[0]]
        candidates += [FileText(shown, "skill"), FileText(shown, "file")]
        candidates += filter(None, map(self._replay.texts.get, wanted))
        self._known_texts.update(
            (text.digest, text) for text in candidates if text.digest in wanted
        )

    def _count_reloads(self, before: BranchState, after: BranchState, entry: Json) -> None:
        again = [name for name in before.lost if after.presence.get(name) == "loaded"]
        if again and self._totals.claim(entry, self._has_relatives, "reloads"):
            for name in again:
                self._totals.skills[name].reloads += 1

    def _spend(self, kind: Spending, entry: Json, usage: object) -> bool:
        """Returns whether the entry counts in the totals."""
        cost, tokens = kind.recorded, kind.tokens
        kind.add(usage)
        counts = self._totals.claim(entry, self._has_relatives)
        if counts:
            self._totals.cost += kind.recorded - cost
            self._totals.tokens += kind.tokens - tokens
        return counts

    def _count_request(self, branch: BranchState, entry: Json) -> None:
        findings, message = self._findings, entry["message"]
        usage = message.get("usage")
        counts = self._spend(findings.conversation, entry, usage)
        size = context_tokens(usage)
        self._watch_for_drops(message, size, counts)
        is_empty = size == 0 and not message.get("content")
        if is_empty and _was_aborted(message):
            return  # Pi records these even when nothing was sent.
        is_first = branch.compaction is not None and not branch.compaction.used
        if branch is not self._last_asked:
            self._note_change(branch)
        findings.context_sizes.append(size)
        if branch.lost:
            findings.blind_requests += 1
        for cause in branch.causes:
            findings.blind_by_cause[cause] += 1
        if branch.restored:
            findings.restored_requests += 1
        if counts:
            self._totals.add_request(branch.lost, branch.causes, branch.restored, usage, is_first)

    def _watch_for_drops(self, answer: Json, size: int, counts: bool) -> None:
        model = f"{answer.get('provider')}/{answer.get('model')}"
        has_dropped = self._drops.note_answer(model, size, answer)
        if not has_dropped and model not in self._findings.dropping:
            return
        # The file does not say at which size Pi compacted.
        if largest := self._drops.largest_if_dropping(model, threshold=math.inf):
            self._findings.dropping[model] = largest
            if counts:
                self._totals.dropping[model] = max(largest, self._totals.dropping.get(model, 0))

    def _note_change(self, branch: BranchState) -> None:
        """Call for the first request that is made from this state of a branch."""
        findings, self._last_asked = self._findings, branch
        self._note_sizes(branch)
        if not findings.stretches or findings.stretches[-1].skills != branch.presence:
            findings.stretches.append(Stretch(findings.requests, branch.presence))
        if found := branch.compaction:
            found.used = True
            found.lost += [name for name in branch.lost if name not in found.lost]

    def _note_sizes(self, branch: BranchState) -> None:
        for name, size in branch.sizes().items():
            total = self._totals.skills[name]
            # The file may have changed, and a part gives only an estimate.
            total.tokens = max(total.tokens, size)

    def _compact(self, branch: BranchState, entry: Json, position: int) -> BranchState:
        self._note_sizes(branch)
        first_kept = self._positions.get(entry.get("firstKeptEntryId"), position)
        branch = branch.compacted(first_kept, self._last_summary)
        branch = branch.with_text(position, entry.get("summary") or "")
        self._last_summary = position
        before = entry.get("tokensBefore")
        found = CompactionFinding(
            timestamp=str(entry.get("timestamp", "")),
            after_request=self._findings.requests,
            tokens_before=before if type(before) is int else None,
            cost=recorded_cost(entry.get("usage")),
            removed=branch.lost,
            kept=branch.names("loaded", "restored"),
            counted=self._spend(self._findings.compaction, entry, entry.get("usage")),
        )
        self._findings.compactions.append(found)
        self._totals.compactions += found.counted
        return replace(branch, compaction=found)

    def _custom(self, branch: BranchState, entry: Json, before: SessionState) -> BranchState:
        if entry.get("customType") == Read.custom_type and (source := source_of(entry)):
            # The extension may have judged an entry long afterwards, too far to look ahead.
            late = self._replay.take_finding(source, branch.state, "model")
            if late and source not in self._detector.sources:
                state = branch.state.with_read(late, time_of(entry), None)
                return branch.with_state(state, self._positions.get(source, NO_MESSAGE))
        report = branch.state.report
        if report and report is not before.report:
            branch = branch.with_report(report.snapshot)
            if branch.compaction:
                _correct(branch.compaction, branch, report.snapshot)
        return _noting_restores(branch)


def _text_in(entry: Json) -> str:
    message = entry.get("message", entry)
    return text_of(message.get("content") or message.get("output"))


def _has_an_image(content: str | list[Json] | None) -> bool:
    return isinstance(content, list) and "image" in [part.get("type") for part in content]


def _correct(found: CompactionFinding, branch: BranchState, snapshot: Snapshot) -> None:
    """The extension's report knows better than we what was in use and what was kept."""
    absent = [name for name in branch.names("lost", "finished") if name in snapshot.tracked]
    found.removed = [name for name in absent if name not in snapshot.finished]
    found.finished = [name for name in absent if name in snapshot.finished]
    found.kept = branch.names("loaded", "restored")


def _noting_restores(branch: BranchState) -> BranchState:
    if (found := branch.compaction) and branch.state.restores:
        back = set(found.restored + branch.restored)
        found.restored = [name for name in found.removed if name in back]
    return branch


def _was_aborted(message: Json) -> bool:
    return message.get("stopReason") == "aborted" or "aborted" in str(message.get("errorMessage"))
