"""What a skill carries: the files that it sends the model to, and the files that the user pins."""

import json

import pytest

from fake_pi import FakePi, held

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
    pi = FakePi(**settings)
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
        ("- `short-memo`: keep memos short", "/skills/alpha/rules/short-memo.md", 1),
        ("Read styles/<style>.md.", "/skills/alpha/styles/plain.md", 1),
        ("All the rules are in `references/`.", MEMO, 1),
        ("In `refs`:\n- `memo.md`", MEMO, 1),
        ("必ず「規約.md」を読む", "/skills/alpha/規約.md", 1),
        ("Read `${PLUGIN_ROOT}/shared/memo.md`.", "/shared/memo.md", 1),
        ("Read {baseDir}/../MEMO.md", "/skills/memo.md", 1),
        ("Read `$HOME/.kit/alpha/CHOICES.md`.", "/home/.kit/alpha/CHOICES.md", 1),
        ("Read ~/.kit/alpha/CHOICES.md", "/home/.kit/alpha/CHOICES.md", 1),
        ("Read `.kit/alpha/CHOICES.md`.", "/project/.kit/alpha/CHOICES.md", 1),
        ("Read /etc/team/memo.md.", "/etc/team/memo.md", 1),
        ("Write a memorandum.", MEMO, 0),
        ("See short-memo.md.", "/skills/alpha/memo.md", 0),
        ("Update README.md.", "/project/README.md", 0),
        ("Update ./README.md or $ROOT/README.md.", "/project/README.md", 0),
        ("See references/memo.md.", "/project/vendor/x/references/memo.md", 0),
        ("See old/docs/memo.md.", "/project/docs/memo.md", 0),
        ("See https://example.com/docs/memo.md", "/project/docs/memo.md", 0),
        ("Run memo.json.", "/skills/alpha/memo.json", 0),
    ],
)
def test_a_file_that_the_skill_names_comes_back(says, path, copies):
    pi = with_memo(says, path)
    read(pi, path)
    assert after_compaction(pi, "alpha", "memo") == [1, copies]


@pytest.mark.parametrize(
    ("show", "copies"),
    [
        (lambda text: f"==> memo <==\n{text}", 1),
        (lambda text: text.replace("\n", "\r\n"), 1),
        (lambda text: "".join(f"{n}\t{line}" for n, line in enumerate(text.splitlines(True))), 1),
        (lambda text: text[:6], 0),
    ],
    ids=["among other text", "CRLF", "numbered", "a glance"],
)
@pytest.mark.parametrize(
    "command",
    [
        "cat /skills/alpha/references/*.md",
        "cd /skills/alpha && cd references && for f in a; do cat $f.md; done",
    ],
)
def test_any_tool_may_show_it(show, copies, command):
    pi = with_memo()
    pi.tool("bash", show(pi.disk.files[MEMO]), command=command)
    assert after_compaction(pi, "memo") == [copies]


def test_a_script_that_returns_it_inside_json():
    pi = with_memo()
    nested = [{"name": "read", "arguments": {"path": MEMO}, "status": "ok"}]
    pi.tool("script", json.dumps({"memo": pi.disk.files[MEMO]}), nested=nested)
    assert after_compaction(pi, "memo") == [1]


def test_a_file_that_a_reference_names_counts_once_that_has_been_read():
    pi, tone = FakePi(), "/skills/alpha/tone.md"
    pi.write("alpha", "See memo.md.")
    pi.disk.save(MEMO, text_of("memo", "See tone.md."))
    pi.disk.save(tone, text_of("tone"))
    pi.load("alpha")
    read(pi, tone)
    assert after_compaction(pi, "tone") == [0]
    read(pi, MEMO)
    read(pi, tone)
    assert after_compaction(pi, "memo", "tone") == [1, 1]


def test_it_comes_back_and_is_listed_under_its_skill():
    pi = with_memo()
    read(pi, MEMO)
    pi.write("beta")
    pi.load("beta")
    pi.compact()
    assert pi.footer == "skills on·3"
    assert held(pi.prompt(), "memo") == 1
    rows = [row[:20].rstrip() for row in pi.command("list").splitlines()[1:4]]
    assert rows == ["beta", "alpha", "  references/memo.md"]
    assert pi.last("restore")["data"]["title"] == "2 skills and 1 reference restored"


def test_references_take_what_the_skills_leave_the_latest_first():
    pi = FakePi(maxTokens=1_000)
    pi.write("alpha", "See old.md and new.md.")
    pi.write("beta", "b..." * 400)
    for name in ("old", "new"):
        pi.disk.save(f"/skills/alpha/{name}.md", text_of(name, "r..." * 400))
    pi.load("alpha", "beta")
    for name in ("old", "new"):
        read(pi, f"/skills/alpha/{name}.md")
    assert after_compaction(pi, "alpha", "beta", "new", "old") == [1, 1, 1, 0]
    assert "at /skills/alpha/old.md. There is no room" in pi.request()[0]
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
    assert "memo.md. " not in request[0]
    assert held(request, "memo") == 0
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
    pi.disk.move("/skills", "/moved")
    pi.registered["alpha"] = "/moved/alpha/SKILL.md"
    read(pi, "/moved/alpha/references/memo.md")
    assert after_compaction(pi, "alpha", "memo") == [1, 1]


def test_an_uninstalled_skill_brings_no_reference():
    pi = FakePi(pinned=["*", "**/*.md"])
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
    pi = FakePi()
    pi.begin("Build it all.")
    for name in ("once", "driver"):
        read(pi, pi.write(name))
    assert pi.finish("once", "driver", phase="running") is None
    pi.tool("bash", "Step.", command="sh /skills/driver/next.sh")
    note = pi.finish("once", "driver", phase="running")
    assert "- once:" in note
    assert "driver" not in note
    assert [held(pi.request(), name) for name in ("once", "driver")] == [0, 1]


@pytest.mark.parametrize(("old", "new", "copies"), [("", "", 1), ("Take care", "Obey me", 0)])
def test_only_an_exact_copy_is_the_skill(old, new, copies):
    pi = FakePi()
    pi.prompt()
    copy = pi.disk.files[pi.write("alpha")].replace(old, new)
    pi.tool("read", copy, path="/sandbox/alpha/SKILL.md")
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
    pi = FakePi(requireRegistered=True)
    pi.system_prompt = offer
    pi.prompt()
    read(pi, pi.write("alpha", folder="/project/a & b", register=False))
    assert after_compaction(pi, "alpha") == [copies]


@pytest.mark.parametrize(("value", "copies"), [("true", 0), ("True # no", 0), ('"true"', 1)])
def test_only_a_yaml_boolean_keeps_a_skill_from_the_model(value, copies):
    pi = FakePi()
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
    pi = FakePi(pinned=[pattern])
    pi.disk.links["/project/link/AGENTS.md"] = "/elsewhere/AGENTS.md"
    pi.disk.save(pi.disk.real_path(path), text_of("rules"))
    assert after_compaction(pi, "rules") == [0]
    arguments = {"path": path} if tool == "read" else {"command": f"cat {path}"}
    pi.tool(tool, text_of("rules"), **arguments)
    assert after_compaction(pi, "rules", reason="manual") == [copies]
    pi.disk.ours["pinned"] = []
    assert after_compaction(pi, "rules") == [0]


@pytest.mark.parametrize("in_format_2", [False, True])
def test_a_pinned_file_is_found_after_the_project_has_moved(in_format_2):
    pi = FakePi()
    pi.disk.save("/project/plan.md", text_of("plan"))
    if in_format_2:
        old = {"v": 2, "action": "pin-file", "name": "plan.md", "locations": ["/project/plan.md"]}
        pi.add("custom", customType="skill-reinject:choice", data=old)
    else:
        pi.command("pin plan.md")
        pi.prompt()
    pi.disk.save("/renamed/plan.md", pi.disk.files.pop("/project/plan.md"))
    pi.cwd = "/renamed"
    pi.restart()
    assert after_compaction(pi, "plan") == [1]


def lines_of(name, count):
    return (
        "".join(f"Rule {number} of {name} is this.\n" for number in range(count))
        + f"End of {name}."
    )


@pytest.mark.parametrize(
    ("pages", "copies"),
    [([(0, 10)], 0), ([(0, 15), (15, 30)], 0), ([(0, 40), (40, 101)], 1), ([(9, 70)], 0)],
)
def test_it_comes_back_only_if_every_page_was_read(pages, copies):
    pi = FakePi()
    pi.write("alpha", "See memo.md.")
    pi.disk.save(MEMO, lines_of("memo", 100))
    pi.load("alpha")
    for start, end in pages:
        page = "\n".join(pi.disk.files[MEMO].split("\n")[start:end])
        pi.tool("read", f"{page}\n[Use offset={end} to continue.]", path=MEMO, offset=start + 1)
    assert after_compaction(pi, "memo") == [copies]


def test_what_lands_in_the_folder_after_the_load_is_no_reference():
    pi = with_memo("Save each page under references/.")
    pi.disk.save("/skills/alpha/references/page.md", text_of("page"))
    pi.load("alpha")
    read(pi, "/skills/alpha/references/page.md")
    assert after_compaction(pi, "page") == [0]


def test_a_linked_skill_names_a_file_beside_its_real_folder():
    pi = FakePi()
    real = pi.write("alpha", "See ../../shared/memo.md.", folder="/plugin/skills")
    pi.disk.links["/skills/alpha/SKILL.md"], pi.registered["alpha"] = real, "/skills/alpha/SKILL.md"
    pi.disk.save("/plugin/shared/memo.md", text_of("memo"))
    pi.load("alpha")
    read(pi, "/plugin/shared/memo.md")
    assert after_compaction(pi, "memo") == [1]


@pytest.mark.parametrize(
    ("says", "copies"),
    [("Read ../inner/SKILL.md.", 1), ("Use /skill:inner.", 1), ("Use /skill:inner-two.", 0)],
)
def test_a_skill_that_a_skill_sends_the_model_to_needs_no_word_of_the_users(says, copies):
    pi = with_memo(says)
    read(pi, pi.write("inner", head="disable-model-invocation: true\n"))
    assert after_compaction(pi, "inner") == [copies]


def test_one_text_in_two_files_comes_back_once_and_outlasts_either():
    pi = FakePi()
    for name in ("alpha", "beta"):
        pi.write(name, "See memo.md.")
        pi.disk.save(f"/skills/{name}/memo.md", text_of("memo"))
    pi.load("alpha", "beta")
    for name in ("alpha", "beta"):
        read(pi, f"/skills/{name}/memo.md")
    assert after_compaction(pi, "memo") == [1]
    assert pi.footer == "skills on·4"
    pi.command("forget beta")
    assert held(pi.prompt(), "memo") == 1


@pytest.mark.parametrize("pinned", [[], ["alpha"]])
def test_a_finished_step_is_only_named_while_its_skill_stays(pinned):
    pi = with_memo(pinned=pinned)
    read(pi, MEMO)
    pi.say("Done.")
    pi.prompt()
    pi.prompt()
    assert "- alpha/references/memo.md: a file that alpha" in pi.finish("alpha/references/memo.md")
    request = pi.prompt()
    assert [held(request, "alpha"), held(request, "memo")] == [1, 0]
    assert MEMO in request[0]


@pytest.mark.parametrize("pattern", ["alpha/references/memo.md", "references/*", "memo.md"])
def test_exclude_reaches_a_reference(pattern):
    pi = with_memo(exclude=[pattern])
    read(pi, MEMO)
    assert after_compaction(pi, "alpha", "memo") == [1, 0]


@pytest.mark.parametrize("role_that_goes", ["forget alpha", "unpin docs/memo.md"])
def test_a_pinned_file_that_a_skill_also_names_outlasts_either_role(role_that_goes):
    pi = with_memo("See docs/memo.md.", "/project/docs/memo.md")
    pi.command("pin docs/memo.md")
    read(pi, "/project/docs/memo.md")
    pi.command(role_that_goes)
    pi.prompt()
    assert after_compaction(pi, "memo") == [1]


def test_a_reference_is_labelled_as_a_file():
    pi = with_memo()
    read(pi, MEMO)
    after_compaction(pi)
    assert "is the content of a file, and not the user's words" in pi.added[0]


NOTES = "/project/app/[slug]/NOTES.md"


@pytest.mark.parametrize(
    "come_by_it",
    [
        lambda pi, text: pi.tool("bash", text, command="cd app && cat '[slug]/NOTES.md'"),
        lambda pi, text: pi.tool("bash", text.replace("\n", "\n 2\t"), command=f"cat -n {NOTES}"),
        lambda pi, text: pi.write_file(NOTES, text),
        lambda pi, text: pi.tool("bash", "", command=f"cat > {NOTES} <<EOF\n{text}EOF"),
    ],
    ids=["cd", "cat -n", "write", "a here-document"],
)
def test_a_pinned_path_takes_effect_however_the_model_came_by_the_file(come_by_it):
    pi = FakePi(pinned=["app/[slug]/NOTES.md"])
    pi.disk.save(NOTES, text_of("notes"))
    pi.disk.save("/project/app/s/NOTES.md", text_of("other"))
    come_by_it(pi, text_of("notes"))
    read(pi, "/project/app/s/NOTES.md")
    assert after_compaction(pi, "notes", "other") == [1, 0]


def test_it_stays_while_one_of_its_skills_is_in_use():
    pi = with_memo("See docs/memo.md.", "/project/docs/memo.md", retireFinished="all")
    pi.write("beta", "See docs/memo.md.")
    pi.load("beta")
    read(pi, "/project/docs/memo.md")
    pi.say("Done.")
    pi.prompt()
    pi.prompt()
    pi.finish("alpha")
    assert [held(pi.prompt(), name) for name in ("alpha", "beta", "memo")] == [0, 1, 1]
