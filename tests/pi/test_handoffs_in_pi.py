"""A skill is all that it told the model to read, and it follows the work wherever that goes."""

import json
import re

import pytest

from harness.model import Answer
from harness.rpc import eventually
from harness.sandbox import last_rule, last_word, step
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    cli,
    copies,
    load_beside,
    through_compaction,
)


def with_memo(box):
    memo = box.add_skill("alpha", "For a memo, follow `References/MEMO.md`.").parent / "references"
    memo.mkdir()
    (memo / "memo.md").write_bytes(f"\ufeffBe brief.\r\n{last_rule('memo')}\r\n".encode())
    return memo / "memo.md"


@pytest.mark.parametrize("tool", ["read", "bash"])
@pytest.mark.parametrize("mode", ["on", "off", "not installed"])
def test_a_reference_comes_back_and_the_audit_counts_a_lost_one(newest, tool, mode):
    memo = with_memo(newest)
    newest.configure(enabled=mode == "on")
    newest.extensions = [] if mode == "not installed" else newest.extensions
    look = call("read", path=str(memo)) if tool == "read" else call("bash", command=f"cat {memo}")
    through_compaction(newest, newest.start(), "/skill:alpha", look)
    assert_promise(newest, alpha=int(mode == "on"), memo=int(mode == "on"))
    skills = json.loads(cli(newest, "audit", "--json").stdout)["skills"]
    blind = {skill["name"]: skill["blind_requests"] for skill in skills}
    assert blind == dict.fromkeys(["alpha", "alpha/references/memo.md"], int(mode != "on"))


def test_a_compaction_that_the_model_asks_for_is_not_the_users(box):
    box.configure(enabled=True, reinjectOnManualCompaction=False)
    load_beside(box, "compacting-tool")
    box.add_skill("alpha")
    pi = box.start()
    box.model.will_say(step(), step(), call("shrink"))
    box.model.improvise = lambda request: Answer("Resumed." if request.summary else "Too early.")
    pi.post("prompt", message="/skill:alpha")
    pi.first(lambda event: event["type"] == "agent_end" and "Resumed." in str(event))
    assert_promise(box, alpha=1)
    assert pi.notices() == []


def pinned_work(box):
    box.configure(reinjectOnManualCompaction=False)
    for name in ("alpha", "beta"):
        box.add_skill(name)
    (box.project / "plan.md").write_text(last_rule("plan"))
    pi = box.start()
    pi.slash("/sr on")
    ask(box, pi, "/skill:beta")
    pi.slash("/sr pin alpha plan.md")
    ask(box, pi, "Work.", step(), last_word())
    return pi


def held_in(request):
    return [copies(request, name) for name in ("alpha", "plan", "beta")]


@ONLY_NEWEST
def test_pins_come_back_after_the_users_compact(box):
    pi = pinned_work(box)
    pi.ask("compact")
    assert held_in(ask(box, pi, "Next.")) == [1, 1, 0]


def test_a_handoff_outlasts_its_parent(box):
    pi = pinned_work(box)
    (parent,) = box.session_files()
    pi.ask("new_session", parentSession=str(parent))
    assert "Carried over" in pi.notices()[-1]
    first = ask(box, pi, "Take over.")
    assert (first.roles[1:], held_in(first)) == (["user"], [1, 1, 0])
    pi.stop()
    parent.unlink()
    pi = box.start("--continue")
    pi.slash("/sr now")
    later = ask(box, pi, "Go on.")
    assert held_in(later) == [1, 1, 1]
    assert later.extends(first)


@pytest.mark.parametrize("parent", [{}, {"parentSession": "/another/session.jsonl"}])
@ONLY_NEWEST
def test_any_other_new_session_starts_clean(box, parent):
    pi = pinned_work(box)
    pi.ask("new_session", **parent)
    assert ask(box, pi, "Hello.").texts[1:] == ["Hello."]
    pi.wait_for_footer("skills off·0")


@ONLY_NEWEST
def test_tree_says_what_it_left_behind(box):
    load_beside(box, "loaders")
    pi = pinned_work(box)
    said = pi.slash(f"/go-to {pi.ask('get_fork_messages')['messages'][0]['entryId']}")
    assert "/tree left behind beta, and the pin on plan.md, alpha." in said


def test_a_renamed_project_keeps_its_pins(newest):
    newest.configure(enabled=True, pinned=["**/AGENTS.md", "../outside.md"])
    (newest.project / "api").mkdir()
    for path, name in {"plan.md": "plan", "api/AGENTS.md": "api"}.items():
        (newest.project / path).write_text(last_rule(name))
    pi = newest.start()
    pi.slash("/sr pin plan.md")
    assert '"../outside.md" in pinned matches only inside' in pi.slash("/sr doctor")
    ask(newest, pi, "Work.", call("read", path="api/AGENTS.md"), Answer())
    pi.stop()
    newest.project = newest.project.rename(newest.root / "renamed")
    through_compaction(newest, newest.start("--fork", str(newest.session_files()[0])), "More.")
    assert_promise(newest, plan=1, api=1)


def test_a_fork_says_which_pins_it_left_behind(box):
    pi = pinned_work(box)
    pi.ask("fork", entryId=pi.ask("get_fork_messages")["messages"][0]["entryId"])
    eventually(lambda: "/fork left behind the pin on plan.md, alpha." in "".join(pi.notices()))


@ONLY_NEWEST
def test_a_document_comes_back_as_it_is_until_it_is_deleted(box):
    def tick(name):
        return call(
            "edit", path="PLAN.md", edits=[{"oldText": f"[ ] {name}", "newText": f"[x] {name}"}]
        )

    write = call("write", path="PLAN.md", content=f"- [ ] One\n- [ ] Two\n{last_rule('plan')}\n")
    pi = box.start()
    assert "[x] One" in through_compaction(box, pi, "Plan it.", write, tick("One")).conversation
    assert_promise(box, plan=1)
    assert "PLAN.md  document" in pi.slash("/sr list")
    request = through_compaction(box, pi, "Go on.", call("bash", command="rm PLAN.md"))
    assert len(request.parts[1]) == 1, "nothing is added to the summary"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "gbk"])
def test_a_pinned_file_that_is_not_utf_8_is_named_with_its_cause(newest, encoding):
    newest.configure(enabled=True, pinned=["NOTES.md"])
    (newest.project / "NOTES.md").write_bytes("Café rules, née notes.\n".encode(encoding))
    pi = newest.start()
    request = through_compaction(newest, pi, "Work.", call("bash", command="cat NOTES.md"))
    assert "NOTES.md. The file is not UTF-8 text" in request.conversation
    assert "NOTES.md is not UTF-8 text" in "".join(pi.notices())


def test_pin_takes_a_glob_under_a_folder_with_brackets(newest):
    (folder := newest.project / "app/[slug]").mkdir(parents=True)
    for name in ("one", "two"):
        (folder / f"{name}.md").write_text(last_rule(name))
    pi = newest.start()
    pi.slash("/sr pin app/[slug]/*.md")
    request = ask(newest, pi, "Hello.")
    assert (copies(request, "one"), copies(request, "two")) == (1, 1)


@pytest.mark.parametrize("in_release_4", [False, True])
@pytest.mark.parametrize("folder", ["project", "clone"])
def test_a_pin_follows_its_file_only_in_the_folder_in_which_it_was_made(box, folder, in_release_4):
    (box.project / ".env").write_text("KEY=example\n")
    pi = box.start()
    pi.slash("/sr pin .env")
    ask(box, pi, "Hello.")
    box.running.pop().stop()
    (session,) = box.session_files()
    if in_release_4:
        session.write_text(re.sub(r',"project":"\w*"', "", session.read_text()))

    box.project = box.root / folder
    box.project.mkdir(exist_ok=True)
    (box.project / ".env").write_text("KEY=hunter2\n")
    pi = box.start("--fork", str(session))
    request = through_compaction(box, pi, "Go on.")
    is_own = folder == "project"
    assert ("hunter2" in request.conversation) == is_own
    assert ("No longer pinned: .env" in "".join(pi.notices())) != is_own
