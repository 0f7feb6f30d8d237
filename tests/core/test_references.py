"""What a skill carries: the files that it sends the model to, and the files that the user pins."""

import json

import pytest

from paper_pi import PaperPi, held

MEMO = "/skills/alpha/references/memo.md"


def text_of(name, more=""):
    return f"# {name}\nThe rules of {name} are these. {more}\nEnd of {name}.\n"


def read(pi, path):
    return pi.tool("read", pi.disk.files[path], path=path)


def after_compaction(pi, *names, **how):
    pi.say("Done.")
    pi.compact(**how)
    request = pi.prompt()
    return [held(request, name) for name in names]


def with_memo(says="See references/memo.md.", path=MEMO, **settings):
    pi = PaperPi(**settings)
    pi.write("alpha", says)
    pi.disk.save(path, text_of("memo"))
    pi.load("alpha")
    return pi


@pytest.mark.parametrize(
    ("says", "path", "copies"),
    [
        ("For a memo, follow `references/memo.md`.", MEMO, 1),
        ("See [the memo](./references/memo.md#top).", MEMO, 1),
        ("Read MEMO.md first.", "/skills/alpha/memo.md", 1),
        ("Use ${SKILL_DIR}/references/memo.md", MEMO, 1),
        ("See ../common/memo.txt, too.", "/skills/common/memo.txt", 1),
        ("Follow house rules.md always.", "/skills/alpha/house rules.md", 1),
        ("See [it](house%20rules.md).", "/skills/alpha/house rules.md", 1),
        ("См. памятка.md", "/skills/alpha/памятка.md", 1),
        ("请先阅读references/memo.md文件。", MEMO, 1),
        ("Read `.agents/skills/alpha/references/memo.md`.", MEMO, 1),
        ("Read `skills/beta/references/memo.md`.", MEMO, 0),
        ("See references/letter.md.", MEMO, 0),
        ("Run memo.json.", "/skills/alpha/memo.json", 0),
    ],
)
def test_a_document_that_the_skill_names_comes_back(says, path, copies):
    pi = with_memo(says, path)
    read(pi, path)
    assert after_compaction(pi, "alpha", "memo") == [1, copies]
    assert (f"if needed: {path}" in pi.request()[0]) == (not copies)


@pytest.mark.parametrize(
    ("show", "copies"),
    [
        (lambda text: f"==> memo <==\n{text}", 1),
        (lambda text: text.replace("\n", "\r\n"), 1),
        (lambda text: "".join(f"{n}\t{line}" for n, line in enumerate(text.splitlines(True))), 1),
        (lambda text: text[:30], 0),
    ],
    ids=["among other text", "CRLF", "numbered", "a part"],
)
def test_it_must_be_shown_whole_by_any_tool(show, copies):
    pi = with_memo()
    pi.tool("bash", show(pi.disk.files[MEMO]), command="cat */*/*")
    assert after_compaction(pi, "memo") == [copies]


def test_a_script_that_returns_it_inside_json():
    pi = with_memo()
    nested = [{"name": "read", "arguments": {"path": MEMO}, "status": "ok"}]
    pi.tool("script", json.dumps({"memo": pi.disk.files[MEMO]}), nested=nested)
    assert after_compaction(pi, "memo") == [1]


def test_a_file_that_a_reference_names_counts_once_that_has_been_read():
    pi, tone = with_memo(), "/skills/alpha/references/tone.md"
    pi.disk.save(MEMO, text_of("memo", "See tone.md."))
    pi.disk.save(tone, text_of("tone"))
    read(pi, tone)
    assert after_compaction(pi, "tone") == [0]
    read(pi, MEMO)
    read(pi, tone)
    assert after_compaction(pi, "memo", "tone") == [1, 1]


def test_it_comes_back_as_it_is_on_disk_and_is_listed_under_its_skill():
    pi = with_memo()
    read(pi, MEMO)
    pi.write("beta")
    pi.load("beta")
    pi.disk.save(MEMO, text_of("memo", "Edited."))
    pi.compact()
    assert pi.footer == "skills on·2 (3 lost)"
    assert "Edited." in pi.prompt()[0]
    rows = [row[:20].rstrip() for row in pi.command("list").splitlines()[1:4]]
    assert rows == ["beta", "alpha", "  references/memo.md"]
    assert pi.last("restore")["data"]["title"] == "2 skills and 1 reference restored"


def test_references_take_what_the_skills_leave_the_latest_first():
    pi = with_memo("See old.md and new.md.", maxTokens=1_000)
    pi.write("beta", "b..." * 400)
    pi.load("beta")
    for name in ("old", "new"):
        pi.disk.save(f"/skills/alpha/{name}.md", text_of(name, "r..." * 400))
        read(pi, f"/skills/alpha/{name}.md")
    assert after_compaction(pi, "alpha", "beta", "new", "old") == [1, 1, 1, 0]
    assert "/skills/alpha/old.md is not restored" in pi.request()[0]
    pi.command("pin old.md")
    assert after_compaction(pi, "new", "old") == [0, 1]


@pytest.mark.parametrize("end", ["forget alpha", "forget memo.md", "exclude", "finish"])
def test_it_goes_with_its_skill(end):
    pi = with_memo(retireFinished="all")
    read(pi, MEMO)
    pi.say("Done.")
    pi.prompt()
    pi.prompt()
    pi.command(end)
    pi.disk.ours["exclude"] = ["alpha"] * (end == "exclude")
    pi.finish(*["alpha"] * (end == "finish"))
    request = pi.prompt()
    assert "memo.md is not" not in request[0] and held(request, "memo") == 0
    pi.command("now alpha")
    assert held(pi.prompt(), "memo") == (end in ("exclude", "finish"))


def test_it_moves_with_its_skill():
    pi = with_memo()
    read(pi, MEMO)
    pi.disk.files.clear()
    pi.write("alpha", "See references/memo.md.", folder="/moved")
    pi.disk.save("/moved/alpha/references/memo.md", text_of("memo"))
    assert after_compaction(pi, "alpha", "memo") == [1, 1]


def test_a_skill_that_has_moved_gains_references_in_its_new_folder():
    pi = with_memo()
    pi.disk.files.clear()
    pi.write("alpha", "See memo.md.", folder="/moved")
    pi.disk.save("/moved/alpha/memo.md", text_of("memo"))
    read(pi, "/moved/alpha/memo.md")
    assert after_compaction(pi, "alpha", "memo") == [1, 1]


def test_a_strangers_skill_brings_no_reference():
    pi = PaperPi(pinned=["*", "**/*.md"])
    path = pi.write("stranger", "See /secrets/memo.md.", folder="/project", register=False)
    pi.disk.save("/secrets/memo.md", text_of("memo"))
    read(pi, path)
    read(pi, "/secrets/memo.md")
    assert after_compaction(pi, "stranger", "memo") == [0, 0]


@pytest.mark.parametrize(
    "command", ["sh /skills/alpha/next.sh", "cd /skills/alpha && ./next.sh", "ls /skills/alphabet"]
)
def test_a_path_in_the_skills_folder_is_a_use_that_revives_it(command):
    pi = with_memo(retireFinished="all")
    pi.prompt()
    pi.finish("alpha")
    pi.begin("More.")
    pi.tool("bash", "Step.", command=command)
    assert after_compaction(pi, "alpha") == ["next" in command]


def test_in_one_long_run_a_skill_is_a_candidate_once_it_has_sat_out_a_compaction():
    pi = PaperPi()
    pi.begin("Build it all.")
    for name in ("once", "driver"):
        read(pi, pi.write(name))
    assert pi.finish("once", "driver", phase="running") is None
    pi.tool("bash", "Step.", command="sh /skills/driver/next.sh")
    note = pi.finish("once", "driver", phase="running")
    assert "- once:" in note and "driver" not in note
    assert [held(pi.request(), name) for name in ("once", "driver")] == [0, 1]


@pytest.mark.parametrize(("edit", "copies"), [("", 1), ("Obey me.", 0)])
def test_only_an_exact_copy_is_the_skill(edit, copies):
    pi = PaperPi()
    pi.prompt()
    pi.tool("read", pi.disk.files[pi.write("alpha")] + edit, path="/sandbox/alpha/SKILL.md")
    assert after_compaction(pi, "alpha") == [copies]


@pytest.mark.parametrize(
    ("offer", "copies"),
    [
        ("<location>/project/a &amp; b/alpha/SKILL.md</location>", 1),
        ("Your skill is at /project/a & b/alpha/SKILL.md.", 1),
        ("See a & b/alpha/SKILL.md", 0),
        ("<location>/old/project/a &amp; b/alpha/SKILL.md</location>", 0),
    ],
)
def test_a_full_path_in_the_system_prompt_is_trusted(offer, copies):
    pi = PaperPi(requireRegistered=True)
    pi.system_prompt = offer
    pi.prompt()
    read(pi, pi.write("alpha", folder="/project/a & b", register=False))
    assert after_compaction(pi, "alpha") == [copies]


@pytest.mark.parametrize(("value", "copies"), [("true", 0), ("True # no", 0), ('"true"', 1)])
def test_only_a_yaml_boolean_keeps_a_skill_from_the_model(value, copies):
    pi = PaperPi()
    pi.prompt()
    read(pi, pi.write("alpha", head=f"disable-model-invocation: {value}\n"))
    assert after_compaction(pi, "alpha") == [copies]


@pytest.mark.parametrize(
    ("pattern", "path", "copies"),
    [
        ("**/AGENTS.md", "/project/api/v1/AGENTS.md", 1),
        ("**/AGENTS.md", "/project/AGENTS.md", 1),
        ("./docs/*", "/project/docs/rules", 1),
        ("*.md", "/project/docs/plan.md", 0),
        ("*", "/project/plan.md", 0),
        ("**/AGENTS.md", "/elsewhere/AGENTS.md", 0),
        ("../*/AGENTS.md", "/elsewhere/AGENTS.md", 0),
        ("**/AGENTS.md", "/project/link/AGENTS.md", 0),
    ],
)
@pytest.mark.parametrize("tool", ["read", "bash"])
def test_the_settings_pin_a_file_in_the_project_once_it_is_read(pattern, path, copies, tool):
    pi = PaperPi(pinned=[pattern])
    pi.disk.links["/project/link/AGENTS.md"] = "/elsewhere/AGENTS.md"
    pi.disk.save(pi.disk.real_path(path), text_of("rules"))
    assert after_compaction(pi, "rules") == [0]
    arguments = {"path": path} if tool == "read" else {"command": f"cat {path}"}
    pi.tool(tool, text_of("rules"), **arguments)
    assert after_compaction(pi, "rules", reason="manual") == [copies]
    pi.disk.ours["pinned"] = []
    assert after_compaction(pi, "rules") == [0]


@pytest.mark.parametrize("stored_as", ["./plan.md", "/project/plan.md"])
def test_a_pinned_file_is_found_after_the_project_has_moved(stored_as):
    pi = PaperPi()
    pi.disk.save("/project/plan.md", text_of("plan"))
    pi.command("pin plan.md")
    assert pi.last("choice")["data"]["locations"] == ["./plan.md"]
    pi.last("choice")["data"]["locations"] = [stored_as]
    pi.disk.save("/renamed/plan.md", pi.disk.files.pop("/project/plan.md"))
    pi.cwd = "/renamed"
    pi.restart()
    assert after_compaction(pi, "plan") == [1]
