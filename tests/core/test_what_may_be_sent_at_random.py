"""Seeded sessions with changes of provider and outside changes to files, and an obedient model.

Every line of every file is unique, so the test can keep its own account of who has had which.
"""

import json
import random
import re
from collections import Counter, defaultdict
from itertools import count

import pytest

from fake_disk import RESERVE
from fake_pi import FakePi
from skill_reinject.core.restoring.prompt_text import FIRST_LINE

LINE = re.compile(r"(document|reference|skill) line \d+\.")
DOCUMENTS = [f"/project/{name}.md" for name in ("plan", "log", "found")]
# The skill names these. The model may also write the last two.
REFERENCES = ["/skills/alpha/memo.md", "/project/docs/deploy.md", "/project/docs/hosts.txt"]
COMMANDS = ["now", "now plan.md", "now memo.md", "on", "forget log.md"]
FILTERS = {
    "none": {},
    "one that hides nothing": {"request_filter": str},
    "one that masks results": {"result_filter": lambda text: text.replace("7.", "#.")},
    "one that masks requests": {"request_filter": lambda text: text.replace("7.", "#.")},
}


def lines_in(text):
    return {found[0] for found in LINE.finditer(text)}


def kind_of(path):
    if path in DOCUMENTS:
        return "document"
    return "reference" if path in REFERENCES else "skill"


class Story:
    def __init__(self, seed, filters, is_bypassed):
        self.random, self.numbers = random.Random(seed), count()
        self.pi = FakePi(bypassFilters=is_bypassed)
        vars(self.pi).update(filters)
        # The kinds of line that may go only where they have been.
        self.guarded = ("document", "reference")
        if filters and not is_bypassed:
            self.guarded += ("skill",)
        self.had, self.sent_again = defaultdict(set), Counter()
        for path in [*DOCUMENTS, *REFERENCES]:
            self.pi.disk.save(path, self.lines(kind_of(path), 6))
        rules = f"{self.lines('skill', 6)}See memo.md, docs/deploy.md and docs/hosts.txt."
        self.pi.system_prompt = self.skill = self.pi.write("alpha", rules)
        self.call("read", self.pi.disk.files[self.skill], self.skill)

    def lines(self, kind, how_many=1):
        return "".join(f"{kind} line {next(self.numbers)}.\n" for _ in range(how_many))

    def any_file(self):
        path = self.random.choice([*DOCUMENTS, *REFERENCES, self.skill])
        kind = kind_of(path)
        self.pi.disk.files.setdefault(path, "")
        if not LINE.search(self.pi.disk.files[path]):
            self.pi.disk.save(path, self.lines(kind, 6))
        return path, kind, self.pi.disk.files[path]

    def call(self, tool, output, path, text_after=None, **arguments):
        """`text_after` is the file once the call, and whatever ran beside it, has ended."""
        self.prompt("Follow plan.md.", is_over=False)
        arguments |= {} if tool == "bash" else {"path": path}
        self.pi.run_tool(tool, output, **arguments)
        if text_after:
            self.pi.disk.files[path] = text_after
            self.pi.disk.changed[path] = self.pi.branch[-1]["message"]["timestamp"]
        if self.random.random() < 0.1:
            self.switch_provider()
        self.pi.request()
        self.check()
        self.pi.say("Done.")

    # The model's steps.

    def read(self):
        path, _, text = self.any_file()
        self.call("read", text, path)

    def read_a_part(self):
        path, _, text = self.any_file()
        start = self.random.choice([0, 4])
        page = "\n".join(text.split("\n")[start : start + 4])
        self.call("read", page, path, offset=start + 1, limit=4)

    def read_without_a_line(self):
        path, _, text = self.any_file()
        skipped = self.random.choice(sorted(lines_in(text)))
        shown = text.replace(f"{skipped}\n", "")
        self.call("bash", shown, path, command=f"grep -v Password {path}")

    def read_beside_a_change(self):
        path, kind, text = self.any_file()
        self.call("read", text, path, text.replace(LINE.search(text)[0], self.lines(kind).strip()))

    def write(self):
        path = self.random.choice([*DOCUMENTS[:2], *REFERENCES[1:]])
        text = self.lines(kind_of(path), 5)
        self.call("write", "Written.", path, text, content=text)

    def edit(self):
        path, kind, text = self.any_file()
        old, new = self.random.choice(sorted(lines_in(text))), self.lines(kind).strip()
        edits = [{"oldText": old, "newText": new}]
        self.call("edit", "Edited.", path, text.replace(old, new), edits=edits)

    def append(self):
        path, kind, text = self.any_file()
        new = self.lines(kind)
        spelled = self.random.choice([new.strip(), "$LINE"])
        self.call("bash", "", path, text + new, command=f'echo "{spelled}" >> {path}')

    # The user's steps.

    def change_a_file(self):
        path, kind, text = self.any_file()
        self.pi.disk.save(path, text + self.lines(kind))

    def delete_a_file(self):
        self.pi.disk.files.pop(self.random.choice(DOCUMENTS), None)

    def switch_provider(self):
        self.pi.model = "fake/model" if self.pi.model == "cloud/model" else "cloud/model"

    def command(self):
        self.pi.command(self.random.choice(COMMANDS))

    def restart(self):
        self.pi.restart()

    def compact(self):
        self.pi.compact(
            self.random.choice([0, 0, 3]), phase=self.random.choice(["running", "ended"])
        )
        self.prompt()

    def prompt(self, text="Go on.", is_over=True):
        self.pi.begin(text)
        self.check()
        if is_over:
            self.pi.say("Done.")

    # The checks.

    def guarded_lines_in(self, text):
        return {line for line in lines_in(text) if line.startswith(self.guarded)}

    def check(self):
        had = self.had[self.pi.model]
        had |= lines_in(json.dumps(self.pi.last_messages))
        sent = self.guarded_lines_in("\n".join(self.pi.added))
        assert sent <= had, "a line went to a provider that had not had it"
        self.sent_again.update(line.split()[0] for line in sent)
        ours = json.dumps([entry for entry in self.pi.branch if entry["type"] == "custom"])
        assert self.guarded_lines_in(ours) <= set().union(*self.had.values()), "a line was stored"


STEPS = {
    Story.read: 5,
    Story.compact: 4,
    Story.edit: 3,
    Story.write: 2,
    Story.append: 2,
    Story.read_a_part: 2,
    Story.read_without_a_line: 1,
    Story.change_a_file: 2,
    Story.switch_provider: 2,
    Story.read_beside_a_change: 1,
    Story.delete_a_file: 1,
    Story.command: 1,
    Story.restart: 1,
}


@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("is_bypassed", [False, True])
def test_each_guarded_line_that_is_sent_or_stored_was_in_a_request_before(filters, is_bypassed):
    sent_again = Counter()
    for seed in range(20):
        story = Story(seed, FILTERS[filters], is_bypassed)
        for step in story.random.choices(list(STEPS), list(STEPS.values()), k=35):
            step(story)
        assert story.pi.disk.skipped == []
        sent_again += story.sent_again
    assert sent_again["document"] > 100, "these sessions restore too little to show anything"
    assert sent_again["reference"] > 100


def compactions_of_an_obedient_model(seed, filters, enabled):
    """It starts with a look at the top of some large files, and then does sixty steps of work."""
    chance = random.Random(seed)
    window = chance.choice([20_000, 40_000])
    pi = FakePi(window, enabled=enabled, pinned=["pinned.md"])
    vars(pi).update(filters)
    files = [pi.write(name) for name in ("one", "two")] + [DOCUMENTS[0], "/project/pinned.md"]
    pi.system_prompt = " ".join(files)
    for path in files:
        lines = int(window * chance.uniform(0.05, 0.6)) // 10
        rules = "".join(f"Rule {number} of {path}".ljust(39) + "\n" for number in range(lines))
        pi.disk.save(path, pi.disk.files.get(path, "") + rules)
    request, compactions, orders = pi.begin("Follow plan.md."), 0, 0
    steps = [*files, *[None] * 60]
    obeyed = set()
    while steps:
        ours = "\n".join(text for text in pi.added if text.startswith(FIRST_LINE))
        ordered = [path for path in files if re.search(f"Read all of .*{path} before", ours)]
        if due := [path for path in ordered if path not in obeyed]:
            obeyed.add(due[0])
            orders += 1
            request = pi.read(due[0])
        elif path := steps.pop(0):
            top = "\n".join(pi.disk.files[path].split("\n")[:80])
            request = pi.tool("read", top, path=path, limit=80)
        else:
            request = pi.tool("bash", "w..." * (window // 20), command="make")
        if len("".join(request)) // 4 > window - RESERVE:
            compactions, obeyed = compactions + 1, set()
            assert compactions < 100, "it never finishes"
            # The files keep changing, so that no read ends the orders.
            for path in files:
                pi.disk.save(path, f"{pi.disk.files[path]}Change {compactions}.\n")
            if chance.random() < 0.2:
                pi.model = f"provider-{compactions % 2}/model"
            pi.compact(keep=2, phase="running")
            request = pi.request()
    return compactions, orders


@pytest.mark.parametrize("filters", ["none", "one that hides nothing"])
def test_a_model_that_obeys_each_order_to_read_makes_no_compaction_loop(filters):
    orders = 0
    for seed in range(8):
        bare, _ = compactions_of_an_obedient_model(seed, FILTERS[filters], enabled=False)
        ours, obeyed = compactions_of_an_obedient_model(seed, FILTERS[filters], enabled=True)
        assert ours <= 2 * bare + 2, seed
        orders += obeyed
    assert (orders > 0) == (filters != "none")
