"""Random histories, with the promise checked on every request."""

import copy
import re

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from paper_disk import RESERVE
from paper_pi import CHECKPOINT, PaperPi, held

# In tokens. Any two of the first four fit in MAX_TOKENS, all four do not, and the last never does.
SIZES = {"tiny": 4, "small": 300, "medium": 600, "large": 700, "huge": 2_000}
MAX_TOKENS = 1_500
NAMES = st.sampled_from(list(SIZES))


def tokens(text):
    return -(-len(text.encode()) // 4)


def ours_in(parts):
    """The parts of one message that are ours: all but the message's own, which is at one end."""
    return parts[:-1] if parts[0].startswith("Skills ") and len(parts) > 1 else parts[1:]


def blocks_in(parts):
    return [part for part in ours_in(parts) if part.startswith(("<skill ", "<reference "))]


class History(RuleBasedStateMachine):
    """It keeps its own account of what is in use, and judges by the requests' text alone."""

    @initialize(window=st.sampled_from([100_000, 3_500]), first=st.permutations(list(SIZES)))
    def start(self, window, first):
        self.pi = PaperPi(window, maxTokens=MAX_TOKENS)
        self.in_use, self.checkpoints, self.previous = set(), [], None
        self.blocks_seen = set()
        self.versions = self.pruned = self.entries_checked = 0
        for name in first:
            self.edit(name)
        for name in first[:4]:
            self.load(name, by_tool=False)

    @rule(name=NAMES, by_tool=st.booleans())
    def load(self, name, by_tool):
        path = self.pi.registered[name]
        if path not in self.pi.disk.files:
            return
        if by_tool:
            self.read(path, name)
        else:
            self.in_use.add(name)
            self.prompt(self.pi.block(name))

    @rule(name=NAMES)
    def read_a_reference(self, name):
        is_named = name in self.in_use and self.pi.registered[name] in self.pi.disk.files
        self.read(f"/skills/{name}/notes.md", *[f"{name}_notes"] * is_named)

    @rule(with_notes=st.booleans())
    def read_a_strangers_file(self, with_notes):
        self.read(self.pi.write("stranger", "See notes.md.", folder="/project", register=False))
        if with_notes:
            self.pi.disk.save("/project/stranger/notes.md", "End of stranger_notes.")
            self.read("/project/stranger/notes.md")

    def read(self, path, *now_in_use):
        self.previous = None if self.pruned else self.previous
        self.pruned = 0
        self.check(self.pi.begin("Read it."))
        self.in_use.update(now_in_use)
        self.check(self.pi.tool("read", self.pi.disk.files[path], path=path))
        self.pi.say("I have read it.")

    @rule(text=st.sampled_from(["Go on.", "Lots of words. " * 100]))
    def prompt(self, text="Go on."):
        request = self.pi.prompt(text, self.pruned)
        assert self.pi.parts[-1][-1] == text
        self.check(request)
        self.checkpoints.append((len(self.pi.branch), set(self.in_use)))

    @rule(keep=st.integers(0, 4), reason=st.sampled_from(["threshold", None]))
    def compact_after_the_run(self, keep, reason):
        self.pruned, self.previous = 0, None
        self.pi.compact(keep, reason)

    @rule(keep=st.integers(0, 4), phase=st.sampled_from(["running", "preparing"]))
    def compact_in_the_run(self, keep, phase):
        self.pruned, self.previous = 0, None
        self.pi.compact(keep, phase=phase)
        self.check(self.pi.request())
        self.pi.say("On with it.")

    @rule(messages=st.integers(0, 8))
    def prune(self, messages):
        self.pruned, self.previous = min(messages, len(self.pi.context())), None
        self.prompt()

    @rule(name=NAMES)
    def edit(self, name):
        self.versions += 1
        self.pi.write(name, f"Version {self.versions}. See notes.md. " + "Do. " * SIZES[name])
        self.versions += 1
        notes = f"Version {self.versions}. Take note.\nEnd of {name}_notes."
        self.pi.disk.save(f"/skills/{name}/notes.md", notes)

    @rule(name=NAMES)
    def delete(self, name):
        self.pi.disk.files.pop(self.pi.registered[name], None)

    @rule(name=NAMES)
    def forget(self, name):
        self.pi.command(f"forget {name}")
        self.in_use -= {name, f"{name}_notes"}
        self.previous = None

    @rule(data=st.data())
    def fork(self, data):
        del self.checkpoints[data.draw(st.integers(1, len(self.checkpoints))) :]
        self.entries_checked, in_use = self.checkpoints[-1]
        self.pi.go_back_to(self.entries_checked)
        self.in_use, self.pruned, self.previous = set(in_use), 0, None

    @rule(batch=st.integers(1, 60))
    def restart(self, batch=50):
        """The live session, a checkpoint with its tail, and a full replay all agree."""
        self.pi.refresh()
        resumed, replayed = copy.deepcopy(self.pi), copy.deepcopy(self.pi)
        for checkpoint in replayed.stored("checkpoint"):
            checkpoint["data"] = None
        listing = self.pi.command("list")
        for fresh in (resumed, replayed):
            fresh.batch = batch
            fresh.restart()
            assert (fresh.command("list"), fresh.footer) == (listing, self.pi.footer)
            for fold in ("ledger", "sizes"):
                assert getattr(fresh.session.branch, fold) == getattr(self.pi.session.branch, fold)
            added = fresh.branch[len(self.pi.branch) :]
            assert {entry["customType"] for entry in added} <= {CHECKPOINT}
        self.pi = resumed

    def teardown(self):
        if hasattr(self, "pi"):
            self.restart()
            self.prompt()

    def check(self, request):
        assert "custom" not in self.pi.roles and len(request) == len(self.pi.roles)
        ours = "\n".join(part for parts in self.pi.parts for part in ours_in(parts))
        for name in self.in_use:
            path = self.pi.registered.get(name) or f"/skills/{name.replace('_', '/')}.md"
            named = f'" at {path} is not restored' in ours
            assert held(request, name) or named, f"{name} is neither present nor named"
        assert "End of stranger" not in ours, "a stranger's file was promoted"
        self.check_whole_and_once(self.pi.parts)
        self.check_budget(self.pi.parts)
        if self.previous:
            assert request[: len(self.previous)] == self.previous, "the prompt cache is lost"
        self.previous = request

    def check_whole_and_once(self, request):
        """Only a later load, by the user or the model, may double a block."""
        blocks = [block for parts in request for block in blocks_in(parts)]
        assert len(blocks) == len(set(blocks)), "a skill is restored twice"
        for block in blocks:
            assert re.search(r"End of \w+\.\n</(skill|reference)>$", block), "a skill was cut"
        own = "".join(p for parts in request for p in parts if p not in ours_in(parts))
        known = self.blocks_seen
        for block in set(blocks) - known:
            assert re.search(r"Version \d+\.", block)[0] not in own, "a present skill is restored"
        known.update(blocks)

    def check_budget(self, request):
        """It binds when a block is added. Afterwards the context may grow around the block."""
        entries = self.pi.branch[self.entries_checked :]
        self.entries_checked = len(self.pi.branch)
        parts = [part for entry in entries for part in entry.get("data", {}).get("parts", [])]
        if any(part["kind"] == "skill" for part in parts) and not self.pruned:
            spent = sum(tokens(block) for parts in request for block in blocks_in(parts))
            rest = tokens("".join(p for parts in request for p in parts if p not in ours_in(parts)))
            room, left = self.pi.window - RESERVE - rest, self.pi.window - rest
            assert spent <= min(MAX_TOKENS, max(room / 2, left / 4))


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=150, stateful_step_count=30)
