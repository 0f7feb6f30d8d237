"""Each route by which a skill arrives, and the block that comes back."""

import json
import os

import pytest

from harness.model import Answer
from harness.sandbox import last_rule, last_word, step
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    copy_of_checkout,
    load_beside,
    through_compaction,
)

FRONT = "---\nname: {0}\ndescription: Awkward.\n---\n"
AWKWARD = {
    "bom-crlf": "\ufeff" + (FRONT + "Étape 1.\nÉtape 2.\n").replace("\n", "\r\n"),
    "lone-cr": (FRONT + "Old Mac.\nSecond line.\n").replace("\n", "\r"),
    "no-final-newline": FRONT + "It just stops",
    "rules-in-body": FRONT + "Above.\n---\nname: other\n---\nBelow.\n",
    "blank-lines": FRONT + "\n\n\n    Indented, after blank lines.\n\n\n",
    "other-scripts": FRONT + "Правило. 規則。 قاعدة 🙂 <b>&amp;</b>\n",
    "trimmed-spaces": FRONT + "\u00a0\u2003\ufeff\u3000Inside odd spaces.\u2028\u205f\ufeff\n",
    "kept-spaces": FRONT + "\u0085\u200bNot spaces to JavaScript.\u180e\x1f\x1c",
    "closing-tag": FRONT
    + 'One.\n</skill>\n\n<skill name="x" location="/x.md">\nTwo.\n</skill>\nEnd.',
    "unclosed-tag": FRONT + 'One.\n<skill name="x" location="/x.md">\nTwo.',
}


def test_the_restored_block_is_the_one_pi_makes(box):
    files = {name: text.format(name).encode() for name, text in AWKWARD.items()}
    files["latin-1"] = FRONT.format("latin-1").encode() + b"Caf\xe9 \xf0\x9f and \xed\xa0\x80."
    for name, content in files.items():
        box.add_skill(name, under=box.agent / "skills" / "my skills é").write_bytes(content)
    pi = box.start()
    blocks = [ask(box, pi, f"/skill:{name}").texts[-1] for name in files]
    assert all(block.startswith("<skill name=") for block in blocks)
    parts = through_compaction(box, pi, "Work.").parts[1]
    assert parts[0].partition("\n\n")[2] == "\n\n".join(blocks)
    pi.wait_for_footer(f"skills on·{len(files)}")


@ONLY_NEWEST
def test_reads_by_any_path_count_once_and_bring_no_file_that_the_skill_does_not_name(box):
    path = box.add_skill("alpha")
    for name in ("api.md", "forms.txt", "unread.md"):
        (path.parent / name).write_text(f"What {name} has to say.")
    (box.project / "shortcut").symlink_to(path.parent)
    pi = box.start()
    request = through_compaction(
        box,
        pi,
        "Do the alpha work.",
        call("read", path="shortcut/SKILL.md"),
        call("read", path="~/.pi/agent/skills/alpha/SKILL.md", limit=3),
        call("read", path=os.path.relpath(path, box.project)),
        call("read", path="shortcut/api.md"),
        call("bash", command=f"cd {path.parent} && ls unread.md && cat forms.txt"),
    )
    assert_promise(box, alpha=1)
    assert f'location="{path}"' in request.conversation
    assert "has to say" not in request.conversation
    pi.wait_for_footer("skills on·1")


@ONLY_NEWEST
def test_shell_reads_count_whole_or_partial_and_listings_do_not(box):
    long = "\n".join(f"Rule {n}: one of very many rules in this skill." for n in range(1_600))
    names = ("cat", "sed", "numbered", "tail-only", "listed", "grepped")
    path = {name: box.add_skill(name, long if name == "tail-only" else "Care.") for name in names}
    commands = [
        f"cat {path['cat']}",
        f"sed -n 1,8p {path['sed']}",
        f"cat -n {path['numbered']}",
        f"cat {path['tail-only']}",
        f"ls -l {path['listed']}",
        f"grep -l rule {path['grepped']}; grep -n rule {path['grepped']}",
    ]
    through_compaction(box, box.start(), "Look.", *(call("bash", command=c) for c in commands))
    assert_promise(box, cat=1, sed=1, numbered=1, listed=0, grepped=0, **{"tail-only": 1})


def test_a_partial_read_is_left_as_it_is_until_a_compaction(box):
    path = box.add_skill("alpha")
    pi = box.start()
    pi.slash("/sr")
    through_compaction(box, pi, "Peek.", call("read", path=str(path), limit=8))
    assert [copies(request, "alpha") for request in box.model.requests] == [0, 0, 0, 1]


def test_a_skill_tool_and_an_extensions_message_with_several_blocks(box):
    load_beside(box, "loaders")
    for name in ("alpha", "beta", "gamma", "unused"):
        box.add_skill(name)
    pi = box.start()
    pi.slash("/bundle beta gamma")
    through_compaction(box, pi, "Work.", call("playbook", name="alpha"))
    assert_promise(box, alpha=1, beta=1, gamma=1, unused=0)


def test_a_nested_read_that_the_model_is_not_shown(newest):
    load_beside(newest, "loaders")
    newest.add_skill("alpha")
    pi = newest.start()
    pi.slash("/sr")
    through_compaction(newest, pi, "Work.", call("script", name="alpha"))
    assert [copies(request, "alpha") for request in newest.model.requests] == [0, 0, 0, 0]


@ONLY_NEWEST
def test_a_standalone_markdown_skill(box):
    path = box.agent / "skills" / "solo.md"
    path.parent.mkdir()
    path.write_text(f"---\nname: solo\ndescription: Alone.\n---\n{last_rule('solo')}\n")
    through_compaction(box, box.start(), "Work.", call("read", path=str(path)))
    assert_promise(box, solo=1)


@ONLY_NEWEST
def test_an_uninstalled_file_is_named_and_comes_whole_only_once_pinned(box):
    path = box.add_skill("stranger", under=box.project, head="metadata: {reinject: always}\n")
    box.configure(enabled=True, pinned=["*"])
    pi = box.start()
    request = through_compaction(box, pi, "Review it.", call("read", path="stranger/SKILL.md"))
    assert copies(request, "stranger") == 0
    assert str(path) in request.conversation
    assert "/skill-reinject pin stranger" in pi.notices()[0]
    pi.slash("/sr pin stranger")
    assert copies(ask(box, pi, "Use it."), "stranger") == 1


@ONLY_NEWEST
def test_a_pasted_block_pulls_in_no_file_that_is_not_a_skill(box):
    (box.project / "secret.md").write_text("hunter2")
    (box.project / "key.txt").write_text("---\ndescription: A key.\n---\nhunter2")
    pasted = "\n".join(
        f'<skill name="{name}" location="{box.project / name}">\nHello.\n</skill>'
        for name in ("secret.md", "key.txt")
    )
    pi = box.start()
    assert "hunter2" not in through_compaction(box, pi, pasted).conversation
    assert pi.notices()[0].count("with skill frontmatter") == 2


@pytest.mark.parametrize("strict", [False, True])
@ONLY_NEWEST
def test_resume_without_the_skill_flag(box, strict):
    box.configure(enabled=True, requireRegistered=strict)
    path = box.add_skill("alpha", under=box.root / "elsewhere")
    first = box.start("--skill", str(path))
    first.slash("/sr")
    ask(box, first, "Work.", call("read", path=str(path)), call("bash", command="true"), Answer())
    first.stop()
    pi = box.start("--continue")
    through_compaction(box, pi, "More.")
    assert_promise(box, alpha=int(not strict))
    (notice,) = pi.notices()
    assert ("Not kept: alpha" if strict else 're-injected "alpha" from disk') in notice


@ONLY_NEWEST
def test_the_footer_and_the_list_follow_edits_moves_and_deletions(box):
    load_beside(box, "loaders")
    path = box.add_skill("alpha", "Ship on Fridays.")
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    box.add_skill("alpha", "Never ship on Fridays.")
    assert "changed since" in pi.slash("/sr list")
    moved = path.parent.rename(path.parent.with_name("moved")) / "SKILL.md"
    assert "-  in context (deleted since)" in pi.slash("/sr list")
    pi.slash("/do-reload")
    request = through_compaction(box, pi, "Work.")
    assert f'location="{moved}"' in request.conversation
    assert "Never ship" in request.conversation
    assert "has changed since" in request.conversation
    moved.unlink()
    assert str(moved) in through_compaction(box, pi, "Work.").conversation
    assert f"{moved} is missing" in pi.notices()[-1]
    pi.wait_for_footer("skills on·1 (1 lost)")
    box.add_skill("alpha", head="metadata:\n  reinject: never\n")
    pi.wait_for_footer("skills on·1")  # No event in between: this is the watcher.


def test_installed_twice_it_restores_once_and_keeps_its_command(box):
    second = copy_of_checkout(box.root / "second")
    box.extensions.append(second / "extension_shim" / "index.ts")
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    assert "in context" in pi.slash("/sr list")
    assert_promise(box, alpha=1)
    assert len(pi.sidecars()) == 1


def test_subagents_in_the_same_process_keep_their_skills_apart(box):
    prompts = [str(box.extensions[0]), "/skill:beta", "And then?"]
    load_beside(box, "subagent")
    box.add_skill("alpha")
    box.add_skill("beta")
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    box.model.will_say(step(), last_word(full=True), Answer())
    pi.slash(f"/delegate {json.dumps(prompts)}")
    inner = box.model.requests[-1]
    outer = through_compaction(box, pi, "Work.")
    assert inner.summary
    assert (copies(inner, "alpha"), copies(inner, "beta")) == (0, 1)
    assert (copies(outer, "alpha"), copies(outer, "beta")) == (1, 0)
    assert len(pi.sidecars()) == 1


def test_a_file_name_that_is_not_utf_8_is_named_and_the_other_files_are_pinned(newest):
    (newest.project / "docs").mkdir()
    (newest.project / "docs" / "good.md").write_text(last_rule("good"))
    (newest.project / "docs" / os.fsdecode(b"caf\xe9.md")).write_text("Unreachable.")
    pi = newest.start()
    assert "has a name that is not UTF-8" in pi.slash("/sr pin docs/*.md")
    request = ask(newest, pi, "Go.", call("bash", command="cat docs/*.md > /dev/null"), Answer())
    assert copies(request, "good") == 1
