"""Pi's terminal UI, 80 columns wide, under tmux."""

import json
import re
import shlex
import subprocess
from dataclasses import replace

import pytest

from harness import toolchain
from harness.comparison import differences
from harness.model import Answer
from harness.rpc import eventually
from harness.sandbox import last_rule, last_word, rules, step
from support import ONLY_NEWEST, assert_promise, call, load_beside

pytestmark = pytest.mark.skipif(not toolchain.tmux(), reason="install tmux to run these")


class Terminal:
    def __init__(self, box):
        self.box = box

    def tmux(self, *words):
        command = [toolchain.tmux(), "-u", "-S", self.box.root / "tmux", "-f", "/dev/null", *words]
        options = {"cwd": self.box.project, "env": self.box.env, "capture_output": True}
        return subprocess.run(command, encoding="utf-8", **options).stdout

    def open(self, command=None):
        line = shlex.join(command or self.box.command())
        self.tmux("new-session", "-d", "-x", "80", "-y", "120", line)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.sees(text.strip())

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        # With the space, no completion list is open to take the Enter.
        self.type(line + " " * (" " not in line))
        self.press("Enter")

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def sees(self, text):
        eventually(lambda: text in " ".join(self.screen.split()), lambda: f"{text}\n{self.screen}")

    def no_longer_sees(self, text):
        eventually(lambda: text not in self.screen, lambda: self.screen)


@pytest.fixture
def terminal(box):
    opened = Terminal(box)
    yield opened
    opened.tmux("kill-server")


def test_a_restore_with_its_lasting_line_snapshot_and_footer(box, terminal):
    box.configure(debug=True)
    box.add_skill("alpha", "Mind the \x1b]0;owned\x07title.")
    box.model.will_say(step(), last_word(full=True), Answer("Second answer."))
    terminal.open()
    terminal.sees("skills off·0")
    terminal.enter("/skill-reinject on")
    terminal.sees("skills on·0")
    terminal.enter("/skill:alpha go")
    terminal.sees("Compacted from")
    terminal.sees("skill-reinject: Kept 1 skill.")
    terminal.sees("skill-reinject [session_compact] reason: threshold compactionSource: auto")
    terminal.sees("skills on·1")
    assert "lost" not in terminal.screen
    terminal.enter("And then?")
    terminal.sees("Second answer.")
    assert "skill restored" not in terminal.screen, "a compaction that loses nothing gets one line"
    assert last_rule("alpha") not in terminal.screen
    terminal.press("C-o")
    terminal.sees(f"Mind the title. {last_rule('alpha')}")
    assert_promise(box, alpha=1)


def test_a_small_model_on_a_clean_home_needs_nothing_but_global_on(box, terminal):
    box.use_pis_defaults(32_768, enabled=False)
    (box.agent / "skill-reinject-welcome-shown").unlink()
    box.add_skill("alpha", rules("alpha", 2_000))
    (box.project / "log").write_text(rules("log", 2_000))
    box.model.will_say(*[call("read", path="log")] * 12, Answer("All read."), Answer("Second."))
    terminal.open()
    terminal.sees("off until you run /skill-reinject global on")
    terminal.enter("/skill-reinject global on")
    terminal.sees("Pi now compacts at 24,576 tokens and keeps the last 4,096")
    terminal.enter("/skill:alpha go")
    terminal.sees("All read.")
    terminal.sees("Compacted from")
    terminal.enter("And then?")
    terminal.sees("Second.")
    assert_promise(box, alpha=1)
    assert box.model.summaries == 1


@ONLY_NEWEST
def test_when_off_one_line_says_what_was_dropped_and_it_survives_a_reload(box, terminal):
    box.configure()
    box.add_skill("alpha")
    box.model.will_say(step(), last_word(full=True))
    terminal.open()
    terminal.sees("skills off·0")
    terminal.enter("/skill:alpha go")
    terminal.sees("skills off·1 (1 lost)")
    terminal.sees("Compacted from")
    terminal.enter("/reload")
    terminal.sees("Reloaded")
    terminal.sees("the model does not have alpha. To send it: /skill-reinject on")
    assert terminal.screen.count("does not have") == 1
    terminal.enter("/sr status")
    terminal.sees("lost (restoring is off): alpha")
    terminal.type("/sr forget a")
    terminal.sees("→ alpha")
    terminal.press("C-u")
    terminal.no_longer_sees("forget a")
    terminal.enter("/new")
    terminal.sees("skills off·0")
    terminal.type("/sr gl")
    terminal.sees("set the default for all sessions")


@ONLY_NEWEST
def test_a_restore_after_a_pruners_cut_is_drawn_too(box, terminal):
    load_beside(box, "pruner")
    box.add_skill("alpha")
    box.model.will_say(Answer("First answer."), Answer())
    terminal.open()
    terminal.sees("skills on·0")
    terminal.enter("/skill:alpha go")
    terminal.sees("First answer.")
    terminal.enter("Prune.")
    terminal.sees("[skill] 1 skill restored")


def during_the_summary(box, action):
    def adds_nothing(_):
        action()
        return ""

    box.model.adds_to_summary = adds_nothing


@ONLY_NEWEST
def test_a_message_typed_during_a_summary_is_in_the_next_request(box, terminal):
    def interrupt():
        terminal.enter("STOP, delete nothing")
        terminal.sees("Steering: STOP")

    box.add_skill("alpha")
    during_the_summary(box, interrupt)
    box.model.will_say(step(), step(full=True), Answer("Stopped."))
    terminal.open()
    terminal.sees("skills on·0")
    terminal.enter("/skill:alpha go")
    terminal.sees("Stopped.")
    assert box.model.requests[2].texts[-1] == "STOP, delete nothing"
    assert_promise(box, alpha=1)


def take_back_during_a_summary(box, key):
    terminal = Terminal(box)

    def queue():
        terminal.type("Next job")
        terminal.press(key)
        terminal.sees(": Next job")

    def take_back():
        terminal.press("M-Up")
        terminal.sees("Restored 1 queued message")

    box.add_skill("alpha")
    during_the_summary(box, take_back)
    box.model.will_say(step(), replace(last_word(full=True), meanwhile=queue))
    box.model.improvise = lambda request: Answer(f"Heard: {request.texts[-1][:20]}")
    try:
        terminal.open()
        terminal.sees("skills on·0" if box.extensions else "scripted")
        terminal.enter("/skill:alpha go")
        terminal.sees("Compacted from")
        terminal.no_longer_sees("Working")
        terminal.press("C-u")
        terminal.enter("The end")
        terminal.sees("Heard: The end")
    finally:
        terminal.tmux("kill-server")


@ONLY_NEWEST
@pytest.mark.parametrize("key", ["Enter", "M-Enter"], ids=["steer", "follow-up"])
def test_a_message_taken_back_during_a_summary_causes_no_request_of_ours(box, bare, key):
    for sandbox in (bare, box):
        take_back_during_a_summary(sandbox, key)
    assert differences(bare, box) == []
    assert_promise(box, alpha=1)


def test_the_line_about_tree_survives_the_redraw(box, terminal):
    box.add_skill("alpha")
    box.model.will_say(Answer("First answer."), Answer("Second answer."))
    terminal.open()
    terminal.sees("skills on·0")
    for prompt, answer in [("Hello there", "First answer."), ("/skill:alpha go", "Second answer.")]:
        terminal.enter(prompt)
        terminal.sees(answer)
    terminal.enter("/tree")
    terminal.sees("Session Tree")
    terminal.press("Up", "Up", "Enter")
    terminal.sees("No summary")
    terminal.press("Enter")
    terminal.sees("/tree left behind alpha.")


def test_completion_the_list_and_the_panel(box, terminal):
    for name in ("alpha", "a-skill-whose-name-goes-on-for-quite-a-while"):
        box.add_skill(name)
    terminal.open()
    terminal.sees("skills on·0")
    terminal.type("/sr pi")
    terminal.sees("always keep a skill or a file")
    terminal.press("Tab")
    terminal.no_longer_sees("always keep")
    terminal.type("a-")
    terminal.sees("→ a-skill-whose")
    terminal.press("Tab", "Enter")
    terminal.sees("skills on·1")
    terminal.enter("/sr pin alpha")
    terminal.sees("skills on·2")
    terminal.enter("/sr list")
    terminal.sees("name kind tokens state")
    rows = re.findall(r"^ (.* +pinned skill +\d+  )will be", terminal.screen, re.MULTILINE)
    assert len(rows) == 2
    assert len(rows[0]) == len(rows[1])

    terminal.enter("/sr settings")
    terminal.sees("this session as in settings")
    terminal.press("Down", "Enter")
    terminal.sees("skill alpha forget")
    terminal.press("Down", "Down", "Enter", "Down", "Enter", "Enter", "Down", "Enter")
    terminal.sees("only registered skills true")
    terminal.press("Down", "Down", "Down", "Down", "Enter")
    terminal.sees("> 32000")
    terminal.press("BSpace", "Enter")
    terminal.sees("most tokens to restore 3200 ")
    assert json.loads(box.settings.read_text())["skillReinject"] == {"enabled": True}
    terminal.press("Escape")
    terminal.sees("skills off·1")
    terminal.sees("Saved maxTokens")
    saved = json.loads(box.settings.read_text())["skillReinject"]
    assert saved == {"enabled": False, "requireRegistered": True, "maxTokens": 3_200}


@ONLY_NEWEST
def test_a_compaction_of_fifteen_skills_has_the_bad_news_first_and_nothing_cut_off(box, terminal):
    names = [f"skill-number-{number:02}" for number in range(15)]
    paths = [box.add_skill(name, rules(name, 400)) for name in names]
    box.configure(enabled=True, maxTokens=3_500)
    box.model.adds_to_summary = lambda request: request.verdicts(*names[:5])
    box.model.will_say(*(call("read", path=str(path)) for path in paths), Answer("First answer."))
    box.model.will_say(step(), last_word(full=True), Answer("Third answer."))
    terminal.open()
    terminal.sees("skills on·0")
    for prompt, sign in [("One job.", "First answer."), ("Another.", "lost)"), ("On.", "Third")]:
        terminal.enter(prompt)
        terminal.sees(sign)
    transcript = terminal.screen.rpartition("step.")[2].partition(" On.")[0]
    ours = [row.strip() for row in transcript.splitlines() if row.strip() and "ompact" not in row]
    assert re.fullmatch(
        r"skill-reinject: No room for \S+ \S+ and \S+: they need [\d,]+ tokens, "
        r"and [\d,]+ are free within maxTokens\. "
        r"To send one anyway: /skill-reinject now \S+ "
        r"Finished, so not kept: (\S+ ){4}and \S+ Kept 7 skills\.",
        " ".join(ours),
    ), terminal.screen
    terminal.enter("/sr list")
    terminal.sees("of a budget of about 3,500")


def test_the_interactive_demo(newest):
    terminal = Terminal(newest)
    try:
        terminal.open([str(toolchain.ROOT / "scripts" / "demo"), "--interactive"])
        terminal.sees("Press Enter to start")
        terminal.press("Enter")
        terminal.sees("skills off·0")
        terminal.enter("/skill-reinject on")
        terminal.sees("skills on·0")
        terminal.enter("/skill:release-notes go")
        terminal.sees("skill is in this request")
        terminal.enter("Hello there")
        terminal.sees("skill-reinject: Kept 1 skill.")
        terminal.enter("Hello again")
        terminal.sees("Hello again Scripted model: the release-notes skill is in this request.")
        assert "is NOT" not in terminal.screen
        terminal.press("C-d")
        terminal.no_longer_sees("skills on")
    finally:
        terminal.tmux("kill-server")


def test_the_start_up_list_has_the_products_name(box, terminal):
    box.extensions = []
    box.run("install", str(toolchain.ROOT))
    terminal.open()
    terminal.sees("[Extensions] pi-skill-reinject")


@ONLY_NEWEST
def test_documents_in_the_report_the_footer_the_list_and_the_audit(box, terminal):
    (box.project / "README.md").write_text("An old line.")
    names = ("old", "gone", "spec", "plan", "log")
    writes = [call("write", path=f"{name}.md", content=last_rule(name)) for name in names]
    edit = call("edit", path="README.md", edits=[{"oldText": "old", "newText": "new"}])
    box.model.will_say(*writes, edit, call("bash", command="rm gone.md"), step(), step(full=True))
    box.model.will_say(Answer("All done."))
    terminal.open()
    terminal.sees("skills on·0")
    terminal.enter("Do the work.")
    terminal.sees("All done.")
    terminal.sees("Not kept: README.md (the model has not seen all of it).")
    terminal.sees("Kept 3 documents.")
    terminal.enter("/sr list")
    terminal.sees("README.md document 3 let go (not seen whole) log.md document 8 in context")
    terminal.sees("old.md document 8 let go (an older document) In use")
    assert "skills on·5" in terminal.screen
    assert "lost" not in terminal.screen
    terminal.enter("/sr audit")
    terminal.sees("No request lacked a skill")
    assert_promise(box, spec=1, plan=1, log=1, old=0, gone=0)
