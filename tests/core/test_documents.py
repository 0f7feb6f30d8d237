"""Documents: the Markdown files that the work goes by."""

import json

import pytest

from fake_pi import FakePi, held

PLAN = "/project/docs/plans/export.md"
CONTEXT_FILE = '<project_instructions path="/project/AGENTS.md">\n{}\n</project_instructions>'


def steps(name, count=2):
    return "".join(f"{n}. Step {n} of {name}.\n" for n in range(count)) + f"End of {name}."


def after_compaction(pi):
    pi.say("Done.")
    pi.compact()
    return pi.prompt()


def write_many(pi, names):
    for name in names:
        pi.write_file(f"/project/{name}.md", steps(name))


@pytest.fixture
def pi():
    pi = FakePi()
    pi.begin("Plan it.")
    pi.write_file(PLAN, steps("plan"))
    return pi


def test_it_comes_back_as_it_is_now_with_a_note_just_before_it(pi):
    pi.edit_file(PLAN, "Step 0", "Done: step 0")
    assert "export.md  document" in pi.command("list")
    first = after_compaction(pi)
    assert "Done: step 0" in first[0]
    assert held(first, "plan") == 1
    assert "It may not show what has been done since.\n<file name=" in first[0]
    assert "Documents restored: docs/plans/export.md." in first[0]
    assert "Skills" not in first[0]
    assert pi.last("restore")["data"]["title"] == "1 document restored"
    assert pi.edit_file(PLAN, "Step 1", "Done: step 1")[: len(first)] == first


@pytest.mark.parametrize("argument", ["path", "file_path", "filePath"])
def test_a_replaced_tool_may_have_its_own_word_for_the_path(argument):
    pi = FakePi()
    pi.begin("Plan it.")
    pi.disk.save(PLAN, steps("plan"))
    pi.tool("write", "Written.", content=steps("plan"), **{argument: PLAN})
    assert held(after_compaction(pi), "plan") == 1


def test_the_write_call_is_its_copy_while_that_is_in_the_request(pi):
    pi.compact(keep=2)
    assert (held(pi.prompt(), "plan"), pi.added) == (1, [])


def test_a_here_document_is_the_models_writing_anywhere_and_the_users_command_is_not():
    pi = FakePi()
    pi.begin("Work.")
    for name in ("models", "users"):
        pi.disk.save(f"/tmp/{name}.md", steps(name))
    pi.tool("bash", "", command=f"cat > /tmp/models.md <<'EOF'\n{steps('models')}\nEOF")
    command = f"cat > /tmp/users.md <<'EOF'\n{steps('users')}\nEOF"
    pi.add("message", message={"role": "bashExecution", "command": command, "output": ""})
    request = after_compaction(pi)
    assert (held(request, "models"), held(request, "users")) == (1, 0)


def test_three_are_sent_five_are_named_and_the_rest_cost_nothing():
    pi, names = FakePi(), [f"doc{number}" for number in range(12)]
    pi.begin("Work.")
    write_many(pi, names)
    summary = after_compaction(pi)[0]
    assert [name for name in names if held([summary], name)] == names[9:]
    assert [name for name in names if f"/project/{name}.md" in summary] == names[4:]
    assert (pi.footer, pi.warnings) == ("skills on·8", [])
    assert pi.command("list").count("let go (an older document)") == 5
    assert "doc3" not in json.dumps([pi.last(kind) for kind in ("restore", "seen", "report")])


def test_a_new_read_makes_an_old_one_the_latest(pi):
    write_many(pi, [f"doc{number}" for number in range(9)])
    pi.read(PLAN)
    assert held(after_compaction(pi), "plan") == 1


def test_one_that_is_deleted_gives_up_its_place_with_no_word(pi):
    write_many(pi, ["one", "two", "three"])
    del pi.disk.files["/project/three.md"]
    request = after_compaction(pi)
    assert held(request, "plan") == 1
    assert "three.md" not in request[0]
    assert (pi.footer, pi.notices) == ("skills on·3", [])


@pytest.mark.parametrize("end", ["forget", "verdict", "exclude", "trackReadPaths"])
def test_what_lets_one_go(pi, end):
    pi.say("Done.")
    pi.prompt("Something else.")
    pi.command("forget docs/plans/export.md" if end == "forget" else "list")
    pi.disk.ours["exclude"] = ["**/export.md"] * (end == "exclude")
    pi.disk.ours["trackReadPaths"] = end != "trackReadPaths"
    pi.finish(*["docs/plans/export.md"] * (end == "verdict"))
    assert held(pi.prompt(), "plan") == 0


def test_a_pin_insists_on_an_old_one(pi):
    write_many(pi, [f"doc{number}" for number in range(9)])
    pi.command("pin docs/plans/export.md")
    request = after_compaction(pi)
    assert [held(request, name) for name in ("plan", "doc5", "doc6")] == [1, 0, 1]


@pytest.mark.parametrize(
    ("prompt", "path", "copies"),
    [
        ("Carry on with PLAN.md, please.", "/project/PLAN.md", 1),
        ("Follow @docs/my plan.md", "/project/docs/my plan.md", 1),
        ("Follow export.md.", PLAN, 1),
        ("Follow docs/plans/export.md.", "/project/.worktrees/x/docs/plans/export.md", 1),
        ("Follow /elsewhere/PLAN.md.", "/elsewhere/PLAN.md", 1),
        ("Review this repository.", "/project/PLAN.md", 0),
        ("Follow OLD-PLAN.md.", "/project/PLAN.md", 0),
        ("Follow TODO.md.", "/project/vendor/TODO.md", 0),
        ('<skill name="a" location="/a/SKILL.md">\nSee PLAN.md.\n</skill>', "/project/PLAN.md", 0),
    ],
)
def test_one_that_was_read_counts_only_if_the_user_named_it(prompt, path, copies):
    pi = FakePi()
    pi.disk.save("/project/TODO.md", "Nothing.")
    pi.disk.save(path, steps("plan"))
    pi.begin(prompt)
    pi.read(path)
    assert held(after_compaction(pi), "plan") == copies


@pytest.mark.parametrize(("system_prompt", "copies"), [(CONTEXT_FILE, 1), ("Pi's own: {}", 0)])
def test_a_context_file_can_name_it_too(system_prompt, copies):
    pi = FakePi()
    pi.system_prompt = system_prompt.format("Follow docs/rules.md.")
    pi.disk.save("/project/docs/rules.md", steps("rules"))
    pi.begin("Work.")
    pi.read("/project/docs/rules.md")
    assert held(after_compaction(pi), "rules") == copies


@pytest.mark.parametrize(
    ("name", "pinned", "text", "copies"),
    [
        ("job.md", [], steps("job"), 1),
        ("job.txt", [], steps("job"), 0),
        ("job.txt", ["job.txt"], steps("job"), 1),
        ("job.md", [], "A pasted tag, with some other text.", 0),
    ],
)
def test_a_file_in_the_prompt(name, pinned, text, copies):
    pi = FakePi(pinned=pinned)
    pi.disk.save(f"/project/{name}", steps("job"))
    pi.begin(f'<file name="/project/{name}">\n{text}\n</file>\nDo it.')
    assert held(after_compaction(pi), "job") == copies


def test_one_that_was_edited_unread_is_only_named_and_only_after_a_compaction():
    pi = FakePi()
    pi.disk.save(PLAN, steps("plan"))
    pi.begin("Work.")
    pi.edit_file(PLAN, "Step 0", "Step zero")
    pi.say("Done.")
    assert pi.prompt()[-1] == "Go on."
    request = after_compaction(pi)
    assert held(request, "plan") == 0
    assert f"the file {PLAN}. You have not seen all of its current text." in request[0]
    assert (pi.footer, pi.warnings) == ("skills on·1", [])
    assert "Not kept: docs/plans/export.md (the model has not seen all of it)." in pi.notices[0]
    assert "/skill-reinject pin docs/plans/export.md" in pi.command("now docs/plans/export.md")
    assert held(pi.prompt(), "plan") == 0
    pi.command("pin docs/plans/export.md")
    assert held(pi.prompt(), "plan") == 1


@pytest.mark.parametrize("path", ["/project/list.txt", "/project/x/SKILL.md"])
def test_what_is_no_document(path):
    pi = FakePi()
    pi.write_file(path, steps("plan"))
    assert after_compaction(pi)[0] == "A summary."


def test_what_a_script_wrote_is_not_the_models_own():
    pi = FakePi()
    pi.disk.save(PLAN, steps("fetched"))
    arguments = {"path": PLAN, "content": pi.disk.files[PLAN]}
    pi.tool("script", "Saved.", nested=[{"name": "write", "status": "ok", "arguments": arguments}])
    assert held(after_compaction(pi), "fetched") == 0


def test_it_has_the_last_claim_and_is_no_loss_without_room(pi):
    pi.read(pi.write("alpha", "r..." * 100))
    pi.edit_file(PLAN, "Step 0", "Step zero")
    pi.disk.ours["maxTokens"] = 150
    request = after_compaction(pi)
    assert (held(request, "alpha"), held(request, "plan")) == (1, 0)
    assert PLAN in request[0]
    assert (pi.footer, pi.warnings) == ("skills on·2", [])
    assert "To send it anyway: /skill-reinject now docs/plans/export.md" in pi.notices[0]
    after_compaction(pi)
    assert "No room for docs/plans/export.md" in pi.last("report")["data"]["text"]


def test_together_they_take_at_most_half_of_max_tokens():
    pi = FakePi(maxTokens=2_000)
    pi.begin("Work.")
    for name in ("one", "two", "three"):
        pi.write_file(f"/project/{name}.md", f"{'w...' * 400}\nEnd of {name}.")
    request = after_compaction(pi)
    assert [held(request, name) for name in ("one", "two", "three")] == [0, 1, 1]


@pytest.mark.parametrize("request_filter", [None, str])
def test_our_entries_grow_in_step_with_the_work(request_filter):
    def stored_bytes(documents):
        pi = FakePi()
        pi.request_filter = request_filter
        for start in range(0, documents, 10):
            pi.begin("Work.")
            write_many(pi, [f"doc{number:03}" for number in range(start, start + 10)])
            after_compaction(pi)
        return len(json.dumps([entry for entry in pi.branch if entry["type"] == "custom"]))

    # A little over three, since the first ten have no older ones to name.
    assert stored_bytes(90) < 3.2 * stored_bytes(30)
