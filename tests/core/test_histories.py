"""Random histories, with the promises and the laws of the core checked throughout."""

import json
import re
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from fake_disk import RESERVE
from fake_pi import FakePi, held
from skill_reinject.audit.session_audit import audit
from skill_reinject.core import events
from skill_reinject.core.restoring.prompt_text import FIRST_LINE

# In tokens. Any two of the first four fit in MAX_TOKENS, all four do not, and the last never does.
SIZES = {"tiny": 4, "small": 300, "medium": 600, "large": 700, "huge": 2_000}
MAX_TOKENS = 1_500
NAMES = st.sampled_from(list(SIZES))
TARGETS = st.sampled_from([*SIZES, "stranger", "small/notes.md", "PLAN.md"])
ALL_ENDINGS = [*SIZES, *(f"{name}_notes" for name in SIZES), "stranger", "stranger_notes", "plan"]
PLAN, SECRET = "/project/PLAN.md", "PRIVATE-WORD"
BLOCK = re.compile(r"<(skill|reference|file) name=[^\n]*\n(?:Refer[^\n]*\n\n)?(.*?)\n</\1>", re.S)


class Lacked(NamedTuple):
    """Whether a request's text lacked something that is, or that may be, a loss."""

    surely: bool
    perhaps: bool


def tokens(text):
    return -(-len(text.encode()) // 4)


def mask(text):
    return text.replace(SECRET, "[masked]")


class History(RuleBasedStateMachine):
    """It keeps its own account of what is in use, and judges by the requests' text alone."""

    filters = (None,)

    def __init__(self):
        super().__init__()
        self.decisions = {}
        original = events.respond

        def respond(response, *more):
            original(response, *more)
            self.decisions = response.view.decisions

        self.patch = patch("skill_reinject.core.session.respond", respond)
        self.patch.start()

    @initialize(
        window=st.sampled_from([100_000, 7_000]), first=st.permutations(list(SIZES)), data=st.data()
    )
    def start(self, window, first, data):
        self.pi = FakePi(window, maxTokens=MAX_TOKENS)
        self.filter = data.draw(st.sampled_from(self.filters))
        if self.filter:
            setattr(self.pi, self.filter, mask)
        self.in_use, self.pinned, self.points, self.previous = set(), set(), [], None
        self.lines_had, self.blocks_seen, self.lacked = set(), set(), {}
        self.typed, self.ever_had = set(), set()
        self.versions = self.pruned = 0
        self.is_on, self.folders = True, dict.fromkeys(SIZES, "/skills")
        for name in first:
            self.edit(name)
        for name in first[:4]:
            self.load(name, by_tool=False)

    def teardown(self):
        try:
            if hasattr(self, "pi"):
                self.restart()
                self.prompt()
                self.check_the_audit()
        finally:
            self.patch.stop()

    # What the model and the user load.

    @rule(name=NAMES, by_tool=st.booleans())
    def load(self, name, by_tool):
        path = self.pi.registered[name]
        if path not in self.pi.disk.files:
            return
        if by_tool:
            self.read(path, name)
        else:
            self.in_use.add(name)
            self.typed.add(name)
            self.prompt(self.pi.block(name))

    @rule(name=NAMES)
    def read_a_reference(self, name):
        self.read(f"{self.folders[name]}/{name}/notes.md")

    @rule(with_notes=st.booleans())
    def read_a_strangers_file(self, with_notes):
        path = self.pi.write("stranger", "See notes.md.", folder="/project", register=False)
        self.pi.disk.save("/project/stranger/notes.md", "End of stranger_notes.")
        self.read(path)
        if with_notes and "stranger" not in self.pinned:
            self.read("/project/stranger/notes.md")

    @rule(is_new=st.booleans())
    def work_on_the_plan(self, is_new):
        self.begin("Plan it.")
        if is_new or PLAN not in self.pi.disk.files:
            self.versions += 1
            text = f"Version {self.versions}.\n- [ ] One.\n- [ ] Two.\nEnd of plan."
            self.check(self.pi.write_file(PLAN, text))
        else:
            self.check(self.pi.edit_file(PLAN, "[ ]", "[x]"))
        self.lines_had.update(["- [x] One.", "- [x] Two."])
        self.pi.say("That is done.")

    def read(self, path, *now_in_use):
        self.begin("Read it.")
        self.in_use.update(now_in_use)
        self.check(self.pi.read(path))
        self.pi.say("I have read it.")

    def begin(self, text):
        self.previous = None if self.pruned else self.previous
        self.pruned = 0
        self.check(self.pi.begin(text), is_a_prompt=True)

    @rule(text=st.sampled_from(["Go on.", "Lots of words. " * 100]))
    def prompt(self, text="Go on."):
        request = self.pi.begin(text, self.pruned)
        assert mask(self.pi.parts[-1][-1]) == mask(text)
        self.check(request, is_a_prompt=True)
        self.pi.say("Done.")
        account = (self.in_use, self.pinned, self.typed, self.blocks_seen)
        self.points.append((len(self.pi.branch), list(map(set, account))))

    # What shortens the context.

    @rule(keep=st.integers(0, 4), reason=st.sampled_from(["threshold", "manual", None]))
    def compact_after_the_run(self, keep, reason):
        self.pruned, self.previous = 0, None
        self.pi.compact(keep, reason)

    @rule(keep=st.integers(0, 4), phase=st.sampled_from(["running", "preparing"]))
    def compact_in_the_run(self, keep, phase):
        self.pruned, self.previous = 0, None
        self.pi.compact(keep, phase=phase)
        self.check(self.pi.request())
        self.pi.say("On with it.")

    @rule(name=NAMES)
    def compact_with_a_verdict(self, name):
        self.pruned, self.previous = 0, None
        self.pi.finish(name)
        # If it cannot be sent from now on, that is no loss.
        self.typed.discard(name)

    @rule(messages=st.integers(0, 8))
    def prune(self, messages):
        self.pruned, self.previous = min(messages, len(self.pi.context())), None
        self.prompt()

    # What happens on the disk.

    @rule(name=NAMES)
    def edit(self, name):
        self.versions += 2
        rules = f"Version {self.versions}.\nSee notes.md, for {SECRET}.\n" + "Do. " * SIZES[name]
        self.pi.write(name, rules, folder=self.folders[name])
        self.list_the_skills()
        notes = f"Version {self.versions + 1}.\nTake note of {SECRET}.\nEnd of {name}_notes."
        self.pi.disk.save(f"{self.folders[name]}/{name}/notes.md", notes)

    @rule(name=NAMES)
    def delete(self, name):
        self.pi.disk.files.pop(self.pi.registered[name], None)

    @rule(name=NAMES)
    def move(self, name):
        self.versions += 1
        was, self.folders[name] = self.folders[name], f"/moved-{self.versions}"
        self.pi.disk.move(f"{was}/{name}", f"{self.folders[name]}/{name}")
        self.pi.registered[name] = f"{self.folders[name]}/{name}/SKILL.md"
        self.list_the_skills()

    def list_the_skills(self):
        self.pi.system_prompt = "\n".join(self.pi.registered.values())

    @rule(
        change=st.sampled_from(
            [
                *({"maxTokens": size} for size in (500, MAX_TOKENS, 9_000)),
                *({"exclude": names} for names in ([], ["small"])),
                *({"pinned": names} for names in ([], ["l*"])),
                *({"trackReadPaths": value} for value in (True, False)),
                *({"reinjectOnManualCompaction": value} for value in (True, False)),
            ]
        )
    )
    def change_a_setting(self, change):
        self.pi.disk.ours |= change
        if "trackReadPaths" in change:
            self.previous = None  # A reference is no longer trusted without its skill.

    # What the user says.

    @rule(name=TARGETS)
    def forget(self, name):
        if "Forgot" in self.pi.command(f"forget {name}"):
            self.in_use.discard(name)
            self.typed.discard(name)
            self.pinned.discard(name)
        self.previous = None

    @rule(name=TARGETS)
    def pin(self, name):
        if ": Pinned " in self.pi.command(f"pin {name}"):
            self.pinned.add(name)
            # A pin that cannot be sent is a loss, though the model has never had it.
            self.ever_had.add({"small/notes.md": "small_notes", "PLAN.md": "plan"}.get(name, name))

    @rule(name=TARGETS)
    def unpin(self, name):
        self.pi.command(f"unpin {name}")
        self.pinned.discard(name)
        if name not in self.in_use & set(SIZES):
            self.previous = None  # The pin may have been all that made a file trusted.

    @rule(name=TARGETS | st.just(""))
    def now(self, name):
        self.pi.command(f"now {name}")

    @rule()
    def switch(self):
        self.is_on, self.previous = not self.is_on, None
        self.pi.command("on" if self.is_on else "off")

    @rule()
    def hand_over(self):
        self.check_the_audit()
        self.pi.hand_over()
        self.in_use, self.points, self.previous, self.pruned = set(), [], None, 0
        self.lacked, self.typed = {}, set()
        self.prompt()

    @precondition(lambda self: self.points)
    @rule(data=st.data())
    def fork(self, data):
        del self.points[data.draw(st.integers(1, len(self.points))) :]
        length, account = self.points[-1]
        self.pi.go_back_to(length)
        self.in_use, self.pinned, self.typed, self.blocks_seen = map(set, account)
        self.pruned, self.previous = 0, None

    # The laws.

    def decided(self, pi):
        pi.refresh()
        return [(key, d.action, d.rule.reason, d.item.pinned) for key, d in self.decisions.items()]

    @rule(name=TARGETS)
    def pin_then_unpin_changes_no_decision(self, name):
        before = self.decided(self.pi)
        if "for this session" in self.pi.command(f"pin {name}"):
            self.pi.command(f"unpin {name}")
        assert self.decided(self.pi) == before

    @rule(word=st.sampled_from(["", "list", "debug", "help", "settings", "lsit"]))
    def looking_stores_nothing(self, word):
        self.pi.refresh()
        entries = len(self.pi.branch)
        self.pi.command(word)
        self.pi.emit({"type": "complete", "text": "pin "})
        assert len(self.pi.branch) == entries

    @rule(batch=st.integers(1, 60))
    def restart(self, batch=50):
        """The live session and a replay decide alike."""
        live = self.decided(self.pi), self.pi.command("list"), self.pi.footer
        branch, entries = self.pi.session.branch, len(self.pi.branch)
        self.pi.batch = batch
        self.pi.restart()
        assert (self.decided(self.pi), self.pi.command("list"), self.pi.footer) == live
        replayed = self.pi.session.branch
        assert (replayed.state, replayed.usage) == (branch.state, branch.usage)
        assert len(self.pi.branch) == entries

    def check_the_audit(self):
        """It is held against what the text of each request lacked."""
        ids = {entry["id"] for entry in self.pi.branch}
        requests = [lacked for last, lacked in self.lacked.items() if last in ids]
        with tempfile.TemporaryDirectory() as folder:
            lines = [{"type": "session", "version": 3, "cwd": "/project"}, *self.pi.branch]
            (path := Path(folder, "s.jsonl")).write_text("\n".join(map(json.dumps, lines)))
            found = audit(path)
        assert found.notes == []
        surely = sum(lacked.surely for lacked in requests)
        assert surely <= found.blind_requests <= sum(lacked.perhaps for lacked in requests)

    def note_what_is_lacking(self, request):
        lacking = {name for name in ALL_ENDINGS if not held(request, name)}
        self.ever_had |= set(ALL_ENDINGS) - lacking
        # A verdict or a setting can let go of any other, and then it is no loss.
        surely = lacking & self.typed & self.in_use & self.ever_had
        self.lacked[self.pi.branch[-1]["id"]] = Lacked(bool(surely), bool(lacking & self.ever_had))

    def check(self, request, is_a_prompt=False):
        decisions = self.decisions.values()
        self.note_what_is_lacking(request)
        ours = "\n".join(self.pi.added)
        assert "custom" not in self.pi.roles
        for key, decision in self.decisions.items():
            ending = "/".join(key.removeprefix("./").split("/")[-2:])
            assert decision.item.location.endswith(ending), "a file has taken another's facts"
        assert "End of stranger" not in ours or "stranger" in self.pinned, "a stranger's file"
        assert "End of stranger_notes" not in ours or "stranger" in self.pinned
        if is_a_prompt and self.is_on:
            assert not [d for d in decisions if d.action == "send"], "what has room must come now"
            self.check_present_or_named(request, ours)
        self.check_blocks(request, ours)
        if self.previous:
            assert request[: len(self.previous)] == self.previous, "the prompt cache is lost"
        self.previous = request

    def check_present_or_named(self, request, ours):
        chosen = self.pi.disk.ours
        is_all_named = self.pi.window > 10_000 and chosen.get("trackReadPaths", True)
        for name in self.in_use - set(chosen.get("exclude", [])) if is_all_named else ():
            is_named = re.search(rf'(Not included:|Read all of) the skill "{name}" at ', ours)
            assert held(request, name) or is_named, f"{name} is neither present nor named"

    def check_blocks(self, request, ours):
        """Only a later load or `now` may double a text, and only a filter may change one."""
        own = "\n".join(
            part for parts in self.pi.parts for part in parts if not part.startswith(FIRST_LINE)
        )
        self.lines_had.update(own.split("\n"))
        restore = self.pi.stored("restore")[-1]["data"] if self.pi.stored("restore") else {}
        blocks = [(text, body) for text in self.pi.added for _, body in BLOCK.findall(text)]
        new = [(text, body) for text, body in blocks if body not in self.blocks_seen]
        for text, body in new:
            assert re.search(r"End of \w+\.$", body), "a text was cut"
            assert body not in own or "user's request" in text, "a present text is restored"
            if self.filter:
                assert self.lines_had.issuperset(body.split("\n")), "the model never had this"
        paused = set() if self.is_on else self.blocks_seen
        self.blocks_seen = paused | {body for _, body in blocks}
        if new and self.pi.session.branch.state.runs.answers == 0 and restore["number"] == 0:
            spent = sum(tokens(match[0]) for match in BLOCK.finditer(ours))
            rest = tokens(own)
            room = self.pi.window - RESERVE - rest
            assert spent <= max(0, room / 2) or self.pruned or "request" in ours


class HistoryBesideAFilter(History):
    filters = ("result_filter", "request_filter")


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=80, stateful_step_count=30)
TestHistoryBesideAFilter = HistoryBesideAFilter.TestCase
TestHistoryBesideAFilter.settings = settings(max_examples=50, stateful_step_count=30)
