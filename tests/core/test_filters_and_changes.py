"""Beside a filter: what the model has had of a file that it, or anyone else, changes."""

import json

import pytest

from fake_pi import FakePi, held

PLAN = "/project/PLAN.md"
STEPS = "".join(f"Step {number}.\n" for number in range(8)) + "End of plan."


@pytest.fixture
def pi():
    pi = FakePi(pinned=["PLAN.md"])
    pi.request_filter = str
    pi.disk.save(PLAN, STEPS)
    pi.begin("Work.")
    return pi


def after_compaction(pi):
    pi.say("Done.")
    pi.compact()
    return pi.prompt()[0]


def page(pi, start, end):
    lines = "\n".join(STEPS.split("\n")[start:end])
    pi.tool("read", f"{lines}\n\n[Use offset={end} to continue.]", path=PLAN, offset=start + 1)


def edit(old, new):
    return {"path": PLAN, "edits": [{"oldText": old, "newText": new}]}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("edit", edit("Step 0", "Done")),
        ("edit", edit("Not there", "Done")),
        ("edit", {"path": PLAN, "patch": "in a form of its own"}),
        ("write", {"path": PLAN, "content": "Another text."}),
        ("write", {"path": PLAN, "content": ""}),
    ],
)
@pytest.mark.parametrize("looks_again", [False, True])
def test_with_remote_tools_the_local_file_is_not_sent(pi, tool, arguments, looks_again):
    page(pi, 0, 5)
    page(pi, 5, 9)
    pi.tool(tool, "Done, on another machine.", **arguments)
    if looks_again:
        page(pi, 5, 9)
    assert held([after_compaction(pi)], "plan") == 0


def test_a_change_whose_call_a_pruner_took_out_leaves_the_text_unknown(pi):
    pi.read(PLAN)
    pi.run_tool("edit", "Done, on another machine.", **edit("Step 0", "Done"))
    pi.run_tool("write", "Done, on another machine.", path=PLAN, content="Another text.")
    pi.add("message", message={"role": "user", "content": "Go on."})
    pi.request(prune=99)
    assert held([after_compaction(pi)], "plan") == 0


def test_an_edit_after_one_that_did_not_apply_brings_nothing_back(pi):
    pi.read(PLAN)
    pi.tool("edit", "Done.", **edit("Not there", "Done"))
    pi.edit_file(PLAN, "Step 1", "Done")
    assert held([after_compaction(pi)], "plan") == 0


@pytest.mark.parametrize("text", ["---\nstatus: open\n---\nStep 0.", "    Step 0.\nStep 1.  "])
def test_a_file_that_is_no_skill_is_compared_whole(pi, text):
    pi.write_file(PLAN, text)
    assert f">\n{text}\n</file>" in after_compaction(pi)
    pi.edit_file(PLAN, "Step 0", "status: open")
    assert f">\n{pi.disk.files[PLAN]}\n</file>" in after_compaction(pi)


def test_a_here_document_is_the_models_own_text(pi):
    pi.tool("bash", "", command=f"cat > PLAN.md <<'EOF'\n{STEPS}\nEOF")
    assert STEPS in after_compaction(pi)


@pytest.mark.parametrize("show", [json.dumps, lambda text: text.replace("\n", "\n7\t")])
def test_every_line_counts_inside_json_or_after_a_number(pi, show):
    nested = [{"name": "read", "arguments": {"path": PLAN}, "status": "ok"}]
    pi.tool("script", show(STEPS), nested=nested, code="show('PLAN.md')")
    assert STEPS in after_compaction(pi)


def test_a_skill_that_is_edited_before_any_request_has_shown_its_read(pi):
    path = pi.write("alpha", "Old rule.")
    pi.run_tool("read", pi.disk.files[path], path=path)
    pi.edit_file(path, "Old rule", "New rule")
    assert pi.block("alpha") in after_compaction(pi)


def test_a_file_that_goes_before_the_request_and_returns_is_sent(pi):
    pi.run_tool("read", STEPS, path=PLAN)
    pi.refresh()
    del pi.disk.files[PLAN]
    pi.request()
    pi.disk.save(PLAN, STEPS)
    assert STEPS in after_compaction(pi)


def test_a_filled_in_skill_that_is_masked_too_comes_back_as_the_model_had_it(pi):
    pi.request_filter = lambda text: text.replace("Acme", "[client]")
    pi.say("Done.")
    pi.write("alpha", "Work on $1.")
    pi.prompt(pi.block("alpha").replace("$1", "these:\n- Acme\n- Others"))
    assert "Work on these:\n- [client]\n- Others." in after_compaction(pi)


def test_a_model_whose_id_has_a_slash_is_of_the_same_provider(pi):
    pi.model = "router/maker/large"
    pi.prompt()
    pi.read(PLAN)
    assert STEPS in after_compaction(pi)
