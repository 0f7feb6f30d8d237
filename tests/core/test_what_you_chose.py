"""Only a skill or this user's pin is read from disk, and no loss or order misleads anyone."""

import json

import pytest

from fake_pi import FakePi, held

SECRET = "hunter2"
EXAMPLE = "KEY=example\nEnd of env."
PLAN = "- [ ] One\n- [ ] Two\nEnd of plan.\n"


def after_compaction(pi):
    pi.compact()
    return pi.prompt()


def with_pinned_env(in_release_4=False):
    pi = FakePi()
    pi.disk.save("/project/.env", EXAMPLE)
    pi.command("pin .env")
    if in_release_4:
        del pi.last("wish")["data"]["project"]
        pi.restart()
    assert held(pi.prompt(), "env") == 1
    return pi


def continue_in_a_clone(pi, text):
    pi.cwd, pi.in_project_since = "/clone", pi.clock()
    pi.disk.save("/clone/.env", text)
    pi.restart()


@pytest.mark.parametrize("in_release_4", [False, True])
@pytest.mark.parametrize("request_filter", [None, str])
def test_a_pin_ends_in_a_clone_whose_file_differs(in_release_4, request_filter):
    pi = with_pinned_env(in_release_4)
    continue_in_a_clone(pi, f"KEY={SECRET}")
    pi.request_filter = request_filter
    requests = [*pi.prompt(), *after_compaction(pi)]
    assert ".env" not in "".join(requests)
    assert SECRET not in json.dumps(pi.branch)
    (warning,) = pi.warnings
    assert "No longer pinned: .env." in warning


@pytest.mark.parametrize("hands_over", [False, True])
def test_a_moved_pin_lasts_only_while_the_text_is_the_one_last_sent(hands_over):
    pi = with_pinned_env()
    continue_in_a_clone(pi, EXAMPLE)
    if hands_over:
        pi.hand_over()
    assert held(after_compaction(pi), "env") == 1
    assert pi.warnings == []
    pi.disk.save("/clone/.env", f"KEY={SECRET}\nOTHER=1")
    pi.tool("read", "OTHER=1", path=".env", offset=2)
    assert SECRET not in "".join(after_compaction(pi))


def test_pinning_again_makes_the_pin_this_folders():
    pi = with_pinned_env()
    continue_in_a_clone(pi, EXAMPLE)
    assert "Pinned .env" in pi.command("pin .env")
    pi.disk.save("/clone/.env", "KEY=mine")
    assert "KEY=mine" in "".join(after_compaction(pi))


@pytest.mark.parametrize("in_release_4", [False, True])
def test_in_its_own_folder_a_pin_follows_the_file(in_release_4):
    pi = with_pinned_env(in_release_4)
    pi.disk.save("/project/.env", "KEY=changed")
    pi.restart()
    assert "KEY=changed" in "".join(after_compaction(pi))


def test_a_pinned_skill_holds_in_any_folder():
    pi = FakePi()
    pi.write("alpha")
    pi.command("pin alpha")
    continue_in_a_clone(pi, "")
    assert held(pi.prompt(), "alpha") == 1


@pytest.mark.parametrize("request_filter", [None, str])
def test_a_reference_that_changed_is_named_and_never_ordered(request_filter):
    pi = FakePi()
    pi.request_filter = request_filter
    pi.disk.save("/project/docs/deploy.md", "Password: <fill in>\nStep one.")
    pi.write("alpha", "Follow docs/deploy.md.")
    pi.load("alpha")
    pi.read("/project/docs/deploy.md")
    pi.disk.save("/project/docs/deploy.md", f"Password: {SECRET}\nStep one.")
    summary = after_compaction(pi)[0]
    assert SECRET not in summary + json.dumps(pi.branch)
    assert "current text. Read it if the work needs it." in summary
    assert "Read all of" not in summary
    assert "alpha/deploy.md (changed since the model saw it)" in pi.notices[-1]


@pytest.mark.parametrize("cause", ["changed", "no room"])
def test_your_plan_counts_as_lost_and_each_report_names_it(cause):
    pi = FakePi()
    pi.disk.save("/project/plan.md", PLAN)
    pi.begin("Carry out plan.md.")
    pi.read("/project/plan.md")
    pi.say("Done.")
    if cause == "changed":
        pi.disk.save("/project/plan.md", f"{PLAN}- [ ] Three\n")
    else:
        pi.disk.ours["maxTokens"] = 20
    for _ in range(2):
        assert held(after_compaction(pi), "plan") == 0
        assert "plan.md" in pi.last("report")["data"]["text"]
    assert pi.footer == "skills on·1 (1 lost)"
    (warning,) = pi.warnings
    assert "/skill-reinject " in warning
    absent = [e["data"]["absent"] for e in pi.stored("seen") if e["data"]["absent"]]
    assert absent[-1]["./plan.md"]["counts"]


def beside_a_filter(tokens):
    pi = FakePi()
    pi.request_filter = str
    pi.system_prompt = pi.write("design", "r..." * tokens)
    pi.load("design")
    return pi


def test_a_finished_skill_is_never_ordered_to_be_read():
    pi = beside_a_filter(100)
    pi.prompt()
    pi.finish("design")
    assert held(pi.prompt(), "design") == 1
    pi.model = "cloud/model"
    request = "".join(pi.prompt())
    assert "Its job is finished." in request
    assert "Read all of" not in request


def test_an_order_to_read_stands_when_the_room_runs_out():
    pi = beside_a_filter(5_000)
    pi.model = "cloud/model"
    order = "".join(after_compaction(pi))
    assert 'Read all of the skill "design"' in order
    assert "do not repeat finished steps" in order
    pi.disk.ours["maxTokens"] = 100
    later = "".join(pi.prompt())
    assert later.count("Read all of") == 1
    assert "no room" not in later


def test_a_file_that_was_read_on_our_order_still_counts_against_the_budget():
    pi = FakePi(maxTokens=6_000)
    pi.request_filter = str
    paths = [pi.write(name, f"{name[0]}..." * 5_000) for name in ("one", "two")]
    pi.system_prompt = " ".join(paths)
    pi.load("one", "two")
    pi.model = "cloud/model"
    assert "".join(after_compaction(pi)).count("Read all of") == 1
    pi.read(paths[1])
    pi.say("Done.")
    assert "".join(pi.prompt()).count("Read all of") == 1
