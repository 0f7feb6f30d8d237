"""Random histories, with the promise checked on every request."""

import copy
import re

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from paper_pi import RESERVE, PaperPi, held

# In tokens. Any two of the first four fit in MAX_TOKENS, all four do not, and the last never does.
SIZES = {"tiny": 4, "small": 300, "medium": 600, "large": 700, "huge": 2_000}
MAX_TOKENS = 1_500
NAMES = st.sampled_from(list(SIZES))


def tokens(text):
    return -(-len(text.encode()) // 4)


def is_ours(text):
    return text.startswith("Skills ")


def blocks_in(text):
    return re.findall(r"<skill .*?</skill>", text, re.DOTALL) if is_ours(text) else []


class History(RuleBasedStateMachine):
    """It keeps its own account of what is in use, and judges by the requests' text alone."""

    @initialize(window=st.sampled_from([100_000, 3_500]), first=st.permutations(list(SIZES)))
    def start(self, window, first):
        self.pi = PaperPi(window, maxTokens=MAX_TOKENS)
        self.in_use, self.checkpoints, self.previous = set(), [], None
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
        self.in_use.add(name)
        self.previous = None  # A new load replaces the guard's copy.
        if by_tool:
            self.pruned = 0
            self.check(self.pi.tool("read", self.pi.disk.files[path], path=path))
            self.pi.say("I have read it.")
        else:
            self.prompt(self.pi.block(name))

    @rule(text=st.sampled_from(["Go on.", "Lots of words. " * 100]))
    def prompt(self, text="Go on."):
        request = self.pi.prompt(text, self.pruned)
        assert request[-1] == text
        self.check(request)
        self.checkpoints.append((len(self.pi.branch), set(self.in_use)))

    @rule(keep=st.integers(0, 4), reason=st.sampled_from(["threshold", None]))
    def compact_after_the_run(self, keep, reason):
        self.pruned, self.previous = 0, None
        self.pi.compact(keep, reason)

    @rule(
        keep=st.integers(0, 4), phase=st.sampled_from(["running", "preparing"]), late=st.booleans()
    )
    def compact_in_the_run(self, keep, phase, late):
        self.pruned, self.previous = 0, None
        steers = [e.message for e in self.pi.compact(keep, phase=phase) if e.type == "send"]
        if steers and late:
            self.pi.branch.pop()
            self.check(self.pi.request())
            self.pi.say("Still working.")
            self.pi.deliver(*steers)
        self.check(self.pi.request())
        self.pi.say("On with it.")

    @rule(messages=st.integers(0, 8))
    def prune(self, messages):
        self.pruned, self.previous = min(messages, len(self.pi.context())), None
        self.prompt()

    @rule(name=NAMES)
    def edit(self, name):
        self.versions += 1
        self.pi.write(name, f"Version {self.versions}. " + "Do. " * SIZES[name])

    @rule(name=NAMES)
    def delete(self, name):
        self.pi.disk.files.pop(self.pi.registered[name], None)

    @rule(name=NAMES)
    def forget(self, name):
        self.pi.command(f"forget {name}")
        self.in_use.discard(name)
        self.previous = None

    @rule(data=st.data())
    def fork(self, data):
        del self.checkpoints[data.draw(st.integers(1, len(self.checkpoints))) :]
        self.entries_checked, in_use = self.checkpoints[-1]
        self.pi.go_back_to(self.entries_checked)
        self.in_use, self.pruned, self.previous = set(in_use), 0, None

    @rule()
    def restart(self):
        fresh = copy.deepcopy(self.pi)
        fresh.restart()
        assert fresh.command("list") == self.pi.command("list")
        assert (fresh.session.ledger, fresh.footer) == (self.pi.session.ledger, self.pi.footer)
        assert fresh.branch == self.pi.branch
        self.pi = fresh

    def teardown(self):
        if hasattr(self, "pi"):
            self.restart()
            self.prompt()

    def check(self, request):
        ours = "\n".join(filter(is_ours, request))
        for name in self.in_use:
            named = f'"{name}" at {self.pi.registered[name]} is not restored' in ours
            assert held(request, name) or named, f"{name} is neither present nor named"
        self.check_whole_and_once(request)
        self.check_budget(request)
        if self.previous:
            assert request[: len(self.previous)] == self.previous, "the prompt cache is lost"
        self.previous = request

    def check_whole_and_once(self, request):
        """Only the user's own later load may double a block, and only one that is stored."""
        stored = {
            part
            for message in self.pi.context()
            if is_ours(message["parts"][0])
            for part in message["parts"]
        }
        for index, text in enumerate(request):
            for block in blocks_in(text):
                version = re.search(r"Version \d+\.", block)[0]
                assert re.search(r"End of \w+\.\n</skill>$", block), "a skill was cut"
                later = [t for t in request[index + 1 :] if is_ours(t) or block not in stored]
                assert version not in "".join(request[:index] + later), "a skill is there twice"

    def check_budget(self, request):
        """It binds when a block is added. Afterwards the context may grow around the block."""
        entries = self.pi.branch[self.entries_checked :]
        self.entries_checked = len(self.pi.branch)
        by_guard = any(e.get("data", {}).get("details", {}).get("blocks") for e in entries)
        by_message = any(e.get("details", {}).get("blocks") for e in entries)
        if by_guard or (by_message and not self.pruned):
            spent = sum(tokens(block) for text in request for block in blocks_in(text))
            rest = tokens("".join(text for text in request if not is_ours(text)))
            assert spent <= min(MAX_TOKENS, (self.pi.window - RESERVE - rest) / 2)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=150, stateful_step_count=30)
