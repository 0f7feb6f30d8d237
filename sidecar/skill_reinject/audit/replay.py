"""Run the sidecar's fold over every branch of a session file, counting as it goes."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from ..core.text import clipped
from ..core.tracking.replay import Replay, text_of, time_of
from ..core.tracking.state import SessionState
from ..protocol import Json
from ..stored import PREFIX, Read, Restore
from .detector import NameDetector
from .findings import CompactionFinding, Findings, Spending, Stretch, context_tokens, recorded_cost
from .presence import SEEN, BranchState
from .session_file import SessionFile
from .totals import Totals, token_price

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
        self._fold = Replay()
        self._judge = NameDetector(file.cwd)
        self._malformed = 0
        self._positions: dict[object, int] = {}
        self._count = 0
        self._last_id: object = None
        self._last_summary = -1
        # The branch at each position at which it changed, for the entries that fork from there.
        self._changes = [-1]
        self._branches = [BranchState(SessionState())]
        self._last_asked: BranchState | None = None

    def run(self, progress: Callable[[int], object] = lambda _: None) -> Findings:
        for batch, following in pairwise(chain([[]], self._file.batches(progress), [[]])):
            self._fold.look_ahead(following)
            self._run_batch(batch)
        self._findings.name = clipped(self._given_name or self._first_prompt, NAME_LENGTH)
        notes = self._findings.notes
        if skipped := self._file.skipped_lines + self._malformed:
            notes.append(f"{skipped} incomplete or damaged line(s) skipped")
        notes += [f"{why} skill-reinject entries skipped" for why in sorted(self._fold.skipped)]
        for found in self._findings.compactions:
            for name in found.lost if found.counted else ():
                self._totals.skills[name].times_lost += 1
            self._totals.restores += len(found.restored) * found.counted
        return self._findings

    def _run_batch(self, entries: list[Json]) -> None:
        for position, entry in enumerate(entries, self._count):
            branch = self._branches[-1]
            try:
                if entry["parentId"] != self._last_id:
                    parent = self._positions.get(entry["parentId"], -1)
                    branch = self._branches[bisect_right(self._changes, parent) - 1]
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
        state = self._fold.step(branch.state, entry, self._judge)
        self._first_prompt = self._first_prompt or state.runs.prompt
        before = branch.state
        # Runs and answers change the state all the time, and do not matter here.
        if state.step != before.step:
            is_ours = str(entry.get("customType")).startswith(PREFIX)
            branch = branch.with_ledger(state, SEEN if is_ours else position)
        match entry["type"]:
            case "message":
                message = entry["message"]
                if message["role"] == "assistant":
                    self._count_request(branch, entry)
                elif message.get("usage"):
                    self._spend(self._findings.other, entry, message["usage"])
                if branch.texts and not message.get("excludeFromContext"):
                    text = text_of(message.get("content") or message.get("output"))
                    return branch.with_text(position, text)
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
        self._totals.cost += (kind.recorded - cost) * counts
        self._totals.tokens += (kind.tokens - tokens) * counts
        return counts

    def _count_request(self, branch: BranchState, entry: Json) -> None:
        findings, message = self._findings, entry["message"]
        usage = message.get("usage")
        counts = self._spend(findings.conversation, entry, usage)
        size = context_tokens(usage)
        if not (size or message.get("content")) and _was_aborted(message):
            return  # Pi records these even when nothing was sent.
        is_first = bool(branch.compaction and not branch.compaction.used)
        if branch is not self._last_asked:
            self._last_asked = branch
            self._note_sizes(branch)
            if not findings.stretches or findings.stretches[-1].skills != branch.presence:
                findings.stretches.append(Stretch(findings.requests, branch.presence))
            if branch.compaction:
                branch.compaction.used = True
        findings.context_sizes.append(size)
        self._totals.requests += counts
        if branch.lost:
            findings.blind_requests += 1
            findings.blind_by_cause.update(branch.causes)
        if counts and branch.lost:
            self._totals.blind_requests += 1
            self._totals.blind_by_cause.update(branch.causes)
            price = token_price(usage, is_first)
            for name in branch.lost:
                self._totals.skills[name].add_blind_request(price)
        findings.restored_requests += bool(branch.restored)
        if counts and branch.restored:
            self._totals.restored_requests += 1
            price = token_price(usage, is_first)
            for name in branch.restored:
                self._totals.skills[name].add_restored_request(price)

    def _note_sizes(self, branch: BranchState) -> None:
        for name, size in branch.sizes().items():
            total = self._totals.skills[name]
            # A size that was measured while a message held the text is the better one.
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
            lost=branch.lost,
            kept=branch.names("loaded", "restored"),
            counted=self._spend(self._findings.compaction, entry, entry.get("usage")),
        )
        self._findings.compactions.append(found)
        self._totals.compactions += found.counted
        return replace(branch, compaction=found)

    def _custom(self, branch: BranchState, entry: Json, before: SessionState) -> BranchState:
        if entry.get("customType") == Read.custom_type:
            # The extension judged an entry long afterwards, which was too far to look ahead.
            source = str(entry["data"].get("source"))
            late = self._fold.take_finding(source, branch.state, "model")
            if late and source not in self._judge.judged:
                state = branch.state.with_read(late, time_of(entry), None)
                return branch.with_ledger(state, self._positions.get(source, SEEN))
        elif (report := branch.state.report) and report is not before.report:
            branch, facts = branch.with_report(report.snapshot), report.snapshot
            if found := branch.compaction:
                absent = [
                    name for name in branch.names("lost", "finished") if name in facts.tracked
                ]
                found.lost = [name for name in absent if name not in facts.finished]
                found.finished = [name for name in absent if name in facts.finished]
                found.kept = branch.names("loaded", "restored")
        return _noting_restores(branch)


def _noting_restores(branch: BranchState) -> BranchState:
    if (found := branch.compaction) and branch.state.sent:
        back = set(found.restored + branch.restored)
        found.restored = [name for name in found.lost if name in back]
    return branch


def _was_aborted(message: Json) -> bool:
    return message.get("stopReason") == "aborted" or "aborted" in str(message.get("errorMessage"))
