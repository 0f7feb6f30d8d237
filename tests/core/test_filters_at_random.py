"""Seeded sessions beside every kind of filter, with switches of provider and filters added later.

The test keeps its own account of what the model has had in Pi's messages, as in bare Pi.
"""

import json
import random
import re

import pytest

from fake_pi import FakePi
from skill_reinject.core.restoring.prompt_text import FIRST_LINE

SECRET, MASKED = "acme", "[client]"
BLOCK = re.compile(r"<(skill|reference|file) name=[^\n]*\n(?:Refer[^\n]*\n\n)?(.*?)\n</\1>", re.S)
# What each kind of extension masks. One that replaces `read`, rewrites a command or returns a
# context edit changes results for good. One that unmasks the model's calls masks each request.
KINDS = {
    "masks results": {"results"},
    "masks requests": {"requests"},
    "masks results for one provider": {"results", "cloud only"},
    "masks requests for one provider": {"requests", "cloud only"},
    "masks results, and unmasks calls": {"results", "unmasks"},
    "masks requests, and unmasks calls": {"requests", "unmasks"},
    "drops lines from results": {"results", "drops lines"},
    "drops lines from requests": {"requests", "drops lines"},
    "does nothing": {"requests", "nothing"},
}
SEEDS = 25
SKILLS = ("alpha", "beta")
REFERENCE, PLAN, IN_A_SECRET_FOLDER = "/skills/alpha/memo.md", "/project/plan.md", "/acme/log.md"


class Story:
    def __init__(self, seed, kind):
        self.random, self.kind, self.pi = random.Random(seed), KINDS[kind], FakePi()
        self.is_installed = False
        # Each text that a file has held, and each skill block and whole result that was sent.
        self.whole_texts, self.versions = set(), 0
        # The models that have had the word in Pi's own messages, behind today's filters.
        self.have_had_it, self.has_ever_had_it = set(), False
        self.restores_seen = 0
        for name in SKILLS:
            self.change_skill(name)
        self.pi.system_prompt = " ".join(self.pi.registered.values())
        self.save(REFERENCE, self.text("memo"))
        if self.random.random() < 0.7:
            self.install()

    def mask(self, text):
        if not self.hides_it:
            return text
        if "drops lines" in self.kind:
            text = re.sub(rf"^.*Never mail {SECRET}.*\n", "", text, flags=re.MULTILINE)
        return text.replace(SECRET, MASKED)

    @property
    def hides_it(self):
        if not self.is_installed or "nothing" in self.kind:
            return False
        return "cloud only" not in self.kind or self.pi.model.startswith("cloud/")

    def text(self, name):
        self.versions += 1
        lines = [f"Line {n} of {name}, version {self.versions}." for n in range(8)]
        if self.random.random() < 0.6:
            lines[self.random.choice([0, 3, 7])] += f" Never mail {SECRET}."
        return "\n".join([*lines[:5], "```", *lines[5:]])

    def save(self, path, text):
        self.pi.disk.save(path, text)
        self.whole_texts |= {text.strip("\n"), self.pi.body(path)}

    def any_file(self):
        return self.random.choice(sorted(self.pi.disk.files))

    # The steps.

    def install(self):
        if not self.is_installed:
            self.is_installed, self.have_had_it = True, set()
            self.pi.restart()
            setattr(
                self.pi, "result_filter" if "results" in self.kind else "request_filter", self.mask
            )

    def switch_provider(self):
        self.pi.model = "local/a" if self.pi.model.startswith("cloud/") else "cloud/b"

    def change_skill(self, name=None):
        name = name or self.random.choice(SKILLS)
        path = self.pi.write(name, f"See memo.md.\n{self.text(name)}")
        self.save(path, self.pi.disk.files[path])

    def change_a_file(self):
        path = self.any_file()
        self.save(path, f"{self.pi.disk.files[path]}\nAdded for {SECRET}.")

    def type_a_skill(self):
        name = self.random.choice(SKILLS)
        self.whole_texts.add(self.mask(self.pi.body(self.pi.registered[name])))
        self.prompt(self.pi.block(name))

    def prompt(self, text="Go on."):
        self.check(self.pi.begin(text))
        self.pi.say("Done.")

    def call(self, tool, output, **arguments):
        self.check(self.pi.begin("Work."))
        self.check(self.pi.tool(tool, output, **arguments))
        self.pi.say("Done.")

    def read(self):
        path = self.any_file()
        self.whole_texts.add(self.mask(self.pi.disk.files[path]).strip("\n"))
        self.call("read", self.pi.disk.files[path], path=path, offset=None)

    def read_in_pages(self):
        path = self.any_file()
        lines = self.pi.disk.files[path].split("\n")
        self.call("read", "\n".join(lines[:7]) + "\n\n[Use offset=8 to continue.]", path=path)
        if self.random.random() < 0.5:
            self.call("read", "\n".join(lines[7:]), path=path, offset=8)

    def run_a_command(self):
        path = self.any_file()
        lines = self.pi.disk.files[path].split("\n")
        command, output = self.random.choice(
            [
                ("cat", [*lines, "Other output."]),
                ("git diff", ["@@", *(f"+{x}" for x in lines[1:])]),
            ]
        )
        self.call("bash", "\n".join(output), command=f"{command} {path}")

    def as_called(self, text):
        """The text in the model's call as Pi stores it, and the text that reaches the disk."""
        if "unmasks" not in self.kind:
            return self.mask(text), self.mask(text)
        return (text if "requests" in self.kind else self.mask(text)), text

    def write(self):
        path = self.random.choice([PLAN, IN_A_SECRET_FOLDER])
        (stored_path, path), (stored, text) = self.as_called(path), self.as_called(self.text("doc"))
        self.save(path, text)
        self.call("write", "Written.", path=stored_path, content=stored)

    def edit(self):
        path = self.any_file()
        if "Line 4" in self.pi.disk.files[path]:
            stored, new = self.as_called(self.random.choice(["Step 4", f"For {SECRET}"]))
            self.save(path, self.pi.disk.files[path].replace("Line 4", new))
            edits = [{"oldText": "Line 4", "newText": stored}]
            self.call("edit", "Edited.", path=self.as_called(path)[0], edits=edits)

    def compact(self):
        phase = self.random.choice(["running", "ended"])
        note = self.pi.finish(keep=self.random.choice([0, 0, 4]), phase=phase)
        self.check_our_words(note or "")
        self.prompt()

    def command(self):
        line = self.random.choice(["now", "now alpha", "pin beta", "pin plan.md", "on"])
        return self.pi.command(line)

    def command_and_prompt(self):
        """What the answer promises for a skill, the next request must do."""
        answer = self.command()
        self.prompt()
        ours = "".join(self.pi.added)
        for name in SKILLS:
            if re.search(rf"is told to read .*\b{name} \(", answer):
                assert f'Read all of the skill "{name}"' in ours
            if re.search(rf"The model gets .*\b{name}[, ]", answer):
                assert f'<skill name="{name}"' in ours

    def restart(self):
        self.pi.restart()

    # The checks.

    def check(self, request):
        own = [part for parts in self.pi.parts for part in parts if not part.startswith(FIRST_LINE)]
        calls = json.dumps([message.get("calls") for message in self.pi.last_messages])
        if SECRET in "".join(own) + calls:
            self.have_had_it.add(self.pi.model)
            self.has_ever_had_it = True
        for text in self.pi.added:
            self.check_our_words(text)
            for _, body in BLOCK.findall(text):
                self.restores_seen += 1
                assert body in self.whole_texts, "a text was cut out or pieced together"

    def check_our_words(self, text):
        if not self.hides_it:
            self.has_ever_had_it |= SECRET in text
        elif self.pi.model not in self.have_had_it:
            assert SECRET not in text, "we sent a word that bare Pi would not have"

    def check_our_entries(self):
        ours = [entry for entry in self.pi.branch if entry["type"] == "custom"]
        pis = [entry for entry in self.pi.branch if entry["type"] != "custom"]
        if not self.has_ever_had_it:
            assert SECRET not in json.dumps(ours).replace(IN_A_SECRET_FOLDER, "")
            assert SECRET not in json.dumps(ours) or SECRET in json.dumps(pis)


STEPS = {
    Story.read: 5,
    Story.compact: 4,
    Story.type_a_skill: 2,
    Story.write: 2,
    Story.edit: 2,
    Story.read_in_pages: 2,
    Story.run_a_command: 2,
    Story.command: 1,
    Story.command_and_prompt: 1,
    Story.change_skill: 1,
    Story.change_a_file: 1,
    Story.switch_provider: 1,
    Story.install: 1,
    Story.restart: 1,
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_masked_word_goes_out_and_each_restored_text_is_whole(kind):
    restores = 0
    for seed in range(SEEDS):
        story = Story(seed, kind)
        story.pi.model = "cloud/b"
        for step in story.random.choices(list(STEPS), list(STEPS.values()), k=25):
            step(story)
        story.check_our_entries()
        assert story.pi.disk.skipped == []
        restores += story.restores_seen
    assert restores > 5 * SEEDS, "these sessions restore too little to show anything"
