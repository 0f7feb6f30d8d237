"""The plan: the latest checklist of the work."""

import pytest

from fake_pi import FakePi, held

PLAN = "/project/docs/plans/export.md"


def checklist(name, *boxes):
    return (
        "".join(f"- [{box}] Step {n} of {name}.\n" for n, box in enumerate(boxes))
        + f"End of {name}."
    )


def after_compaction(pi):
    pi.say("Done.")
    pi.compact()
    return pi.prompt()


@pytest.fixture
def pi():
    pi = FakePi()
    pi.begin("Plan it.")
    pi.write_file(PLAN, checklist("plan", " ", " "))
    return pi


def test_it_comes_back_as_it_is_now_until_its_last_box_is_ticked(pi):
    pi.edit_file(PLAN, "[ ] Step 0", "[x] Step 0")
    assert "in context, the plan, 1 of 2 done" in pi.command("list")
    first = after_compaction(pi)
    assert "[x] Step 0" in first[0] and held(first, "plan") == 1
    assert pi.last("restore")["data"]["title"] == "the plan restored"
    assert pi.edit_file(PLAN, "[ ] Step 1", "[x] Step 1")[: len(first)] == first
    assert after_compaction(pi)[0] == "A summary." and pi.footer == "skills on·0"


def test_the_write_call_is_its_copy_while_that_is_in_the_request(pi):
    pi.compact(keep=2)
    assert (held(pi.prompt(), "plan"), pi.added) == (1, [])


@pytest.mark.parametrize("end", ["tick", "forget", "verdict", "exclude"])
def test_no_older_plan_takes_its_place(pi, end):
    pi.write_file("/project/NEXT.md", checklist("next", " "))
    assert [held(after_compaction(pi), name) for name in ("plan", "next")] == [0, 1]
    if end == "tick":
        pi.edit_file("/project/NEXT.md", "[ ]", "[x]")
    pi.command("forget NEXT.md" if end == "forget" else "list")
    pi.disk.ours["exclude"] = ["NEXT.md"] * (end == "exclude")
    pi.finish(*["NEXT.md"] * (end == "verdict"))
    request = pi.prompt()
    assert (held(request, "plan"), held(request, "next")) == (0, 0)


@pytest.mark.parametrize(
    ("prompt", "path", "copies"),
    [
        ("Carry on with PLAN.md, please.", "/project/PLAN.md", 1),
        ("Follow @docs/my plan.md", "/project/docs/my plan.md", 1),
        ("Follow export.md.", PLAN, 1),
        ("Follow docs/plans/export.md.", "/project/.worktrees/x/docs/plans/export.md", 1),
        ("Review this repository.", "/project/PLAN.md", 0),
        ("Follow OLD-PLAN.md.", "/project/PLAN.md", 0),
        ("Follow TODO.md.", "/project/vendor/TODO.md", 0),
        ("Follow /elsewhere/PLAN.md.", "/elsewhere/PLAN.md", 0),
        ('<skill name="a" location="/a/SKILL.md">\nSee PLAN.md.\n</skill>', "/project/PLAN.md", 0),
    ],
)
def test_one_that_was_read_counts_only_if_the_user_named_it(prompt, path, copies):
    pi = FakePi()
    pi.disk.save("/project/TODO.md", "Nothing.")
    pi.disk.save(path, checklist("plan", " "))
    pi.begin(prompt)
    pi.read(path)
    assert held(after_compaction(pi), "plan") == copies


def test_one_that_was_only_edited_is_only_named_and_only_after_a_compaction():
    pi = FakePi()
    pi.disk.save(PLAN, checklist("plan", " ", " "))
    pi.begin("Work.")
    pi.edit_file(PLAN, "[ ]", "[x]")
    pi.say("Done.")
    assert pi.prompt()[-1] == "Go on."
    request = after_compaction(pi)
    assert held(request, "plan") == 0 and f"{PLAN} is not included" in request[0]
    pi.command("now docs/plans/export.md")
    assert held(pi.prompt(), "plan") == 1


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/project/list.txt", checklist("plan", " ")),
        ("/project/x/SKILL.md", checklist("plan", " ")),
        ("/project/guide.md", "```\n- [ ] An example.\n```\nEnd of plan."),
        ("/project/link.md", checklist("plan", " ")),
    ],
)
def test_what_is_no_plan(path, text):
    pi = FakePi()
    pi.disk.links["/project/link.md"] = "/elsewhere/link.md"
    pi.disk.save("/elsewhere/link.md", text)
    pi.write_file(path, text)
    assert after_compaction(pi)[0] == "A summary."


def test_a_checklist_that_a_script_wrote_is_not_the_models_own():
    pi = FakePi()
    pi.disk.save(PLAN, checklist("fetched", " "))
    write = {
        "name": "write",
        "status": "ok",
        "arguments": {"path": PLAN, "content": pi.disk.files[PLAN]},
    }
    pi.tool("script", "Saved.", nested=[write])
    assert held(after_compaction(pi), "fetched") == 0


def test_it_has_the_last_claim_and_read_tracking_reaches_it(pi):
    pi.write("alpha", "r..." * 100)
    pi.read(pi.registered["alpha"])
    pi.edit_file(PLAN, "[ ] Step 0", "[x] Step 0")
    pi.disk.ours["maxTokens"] = 150
    request = after_compaction(pi)
    assert (held(request, "alpha"), held(request, "plan")) == (1, 0) and PLAN in request[0]
    pi.disk.ours |= {"maxTokens": 9_000, "trackReadPaths": False}
    assert after_compaction(pi)[0] == "A summary."
