"""Letting a skill go when the summariser says that its job is over."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fake_pi import FakePi, held


def read(pi, name):
    path = pi.registered.get(name) or pi.write(name)
    pi.tool("read", pi.disk.files[path], path=path)


def after_a_job(*names, **settings):
    pi = FakePi(**settings)
    pi.add("message", message={"role": "user", "content": "The first job."})
    for name in names:
        read(pi, name)
    pi.say("Done.")
    pi.prompt("Another job.")
    return pi


def test_the_note_lists_the_candidates_and_the_latest_prompt():
    pi = after_a_job("once", "pinned", "excluded", exclude=["excluded"], pinned=["pinned"])
    pi.disk.save(pi.registered["once"], f"---\ndescription: {'Long. ' * 99}\n---\nText.")
    _, skills, prompt, instruction = pi.finish().split("\n")
    assert skills == "- once: " + ("Long. " * 40)[:239] + "…"
    assert prompt == 'The conversation goes on with this request: "Another job."'
    assert "`Finished skill 7e57: <name>`" in instruction


def test_a_finished_skill_is_a_line_and_is_not_lost():
    pi = after_a_job("once", "alpha")
    pi.finish("once")
    assert "Finished, so not kept: once." in pi.notices[0]
    for _ in range(2):
        request = pi.prompt()
        assert (held(request, "once"), held(request, "alpha")) == (0, 1)
        assert '"once" at /skills/once/SKILL.md. Its job is finished.' in request[0]
        assert pi.footer == "skills on·2"
        assert "8  let go (finished)" in pi.command("list")
        assert "- once" not in pi.finish()
        assert "once" not in pi.last("report")["data"]["text"]


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("- **Finished skill 7e57:** once", True),
        ("* `Finished skill 7e57: once`", True),
        ("1. Finished skill `7e57`: **once**.", True),
        ("- [x] finished skill 7e57: _once_", True),
        ("| Finished skill 7e57: once |", True),
        ("Finished skill 7e57: once\r", True),
        ("Finished skill 7e57: once - it is done", False),
        ("Finished skill 7e57: once (not finished, still in use)", False),
        ("Not a Finished skill 7e57: once", False),
        ("Finished skill 0000: once", False),
        ("Finished skill: once", False),
        ("Finished skill 7e57: once-more", False),
        ("Finished skill 7e57: once_more", False),
        ("Finished skill 7e57: Once", False),
        ("Finished skill 7e57: once is not finished", False),
        ("Finished skill 7e57: <name>\nonce", False),
    ],
)
def test_a_verdict_needs_the_tag_and_the_exact_name(line, counts):
    pi = after_a_job("once")
    pi.finish(summary=f"## Critical Context\n{line}\nMore.")
    assert held(pi.prompt(), "once") == (not counts)


@pytest.mark.parametrize(
    ("setting", "back", "suggestions"),
    [("read", ["typed"], 1), ("all", [], 0), ("off", ["typed", "once"], 0)],
)
def test_whose_skills_may_be_retired(setting, back, suggestions):
    pi = after_a_job("once", retireFinished=setting)
    pi.write("typed")
    pi.load("typed")
    for _ in range(2):
        pi.prompt("Another job.")
        pi.finish("typed", "once")
        request = pi.prompt()
        assert [name for name in ("typed", "once") if held(request, name)] == back
    assert "".join(pi.notices).count("forget typed") == suggestions


@pytest.mark.parametrize("settings", [{"enabled": False}, {"retireFinished": "off"}])
def test_no_note_is_sent_when_off(settings):
    assert after_a_job("once", **settings).finish() is None


@pytest.mark.parametrize("how", ["read", "load", "now once", "pin once"])
def test_a_finished_skill_is_made_live_again(how):
    pi = after_a_job("once")
    pi.finish("once")
    pi.prompt()
    {"read": read, "load": FakePi.load}.get(how, lambda *_: pi.command(how))(pi, "once")
    assert held(pi.prompt(), "once") == 1
    pi.compact()
    assert held(pi.prompt(), "once") == 1


def test_a_steer_starts_no_new_run():
    pi = after_a_job()
    pi.add("message", message={"role": "user", "content": "A job."})
    read(pi, "alpha")
    pi.add("message", message={"role": "user", "content": "Use tabs."})
    assert pi.finish("alpha") is None


def test_only_the_latest_twenty_are_listed():
    names = [f"skill-{number}" for number in range(23)]
    pi = after_a_job(*names)
    pi.finish(*names)
    summary = pi.prompt()[0]
    assert [name for name in names if f"/skills/{name}/" in summary] == names[3:]


NAMES = ["alpha", "beta", "gamma"]
STEPS = st.tuples(
    st.sampled_from(["prompt", "read", "type", "pin", "unpin", "answer", "compact", "compact"]),
    st.sampled_from(NAMES),
)


@given(st.lists(STEPS, max_size=25), st.sampled_from(["read", "all"]))
def test_the_life_cycle_under_a_summariser_that_holds_everything_finished(steps, setting):
    pi = after_a_job(*NAMES, retireFinished=setting)
    live, pinned, typed, this_run, next_run = set(NAMES), set(), set(), set(), set()
    judged, idle, running = set(), set(), False
    for step, name in steps:
        if step in ("prompt", "type") or (step == "read" and not running):
            pi.add(
                "message", message={"role": "user", "content": pi.block(name) * (step == "type")}
            )
            if not running:
                this_run, next_run, running = next_run, set(), True
        if step == "read":
            read(pi, name)
        if step in ("pin", "unpin"):
            pi.command(f"{step} {name}")
            pinned = pinned | {name} if step == "pin" else pinned - {name}
        if step in ("read", "type"):
            (this_run if running else next_run).add(name)
            judged.discard(name)
            idle.discard(name)
            typed |= {name} if step == "type" else set()
        if step == "answer":
            pi.say("Done.")
            running = False
        if step == "compact":
            pi.finish(*NAMES)
            judged |= ((set(NAMES) - this_run - next_run) | idle) - pinned
            idle = set(NAMES)
        live = set(NAMES) - (judged - pinned - (typed if setting == "read" else set()))
        request = pi.request()
        assert {name for name in NAMES if held(request, name)} >= live
        live |= {name for name in NAMES if held(request, name)}
        finished = {row.split()[0] for row in pi.command("list").split("\n") if "finished" in row}
        assert finished == set(NAMES) - live
    replayed = copy.deepcopy(pi)
    replayed.restart()
    assert replayed.request() == pi.request()
    assert replayed.session.branch.state == pi.session.branch.state


def test_a_skill_that_the_user_showed_with_the_shell_is_the_users():
    pi = FakePi()
    path = pi.write("alpha")
    shell = {"role": "bashExecution", "command": f"cat {path}", "output": pi.disk.files[path]}
    pi.add("message", message=shell)
    pi.prompt("A job.")
    pi.prompt("Another job.")
    assert "- alpha" in pi.finish("alpha")
    assert held(pi.prompt(), "alpha") == 1


def test_now_counts_as_the_users_load_so_no_verdict_retires_it_again():
    pi = after_a_job("once")
    pi.finish("once")
    pi.command("now once")
    assert "finished" not in pi.command("list")
    assert pi.finish("once") is None
    pi.prompt()
    pi.finish("once")
    request = pi.prompt()
    assert held(request, "once") == 1
    assert 'The job of "once" seems finished' in request[0]


def test_a_prompt_after_esc_starts_a_new_run():
    pi = FakePi()
    path = pi.write("once")
    pi.add("message", message={"role": "user", "content": "The first job."})
    pi.tool("read", pi.disk.files[path], path=path)
    aborted = {"role": "assistant", "content": [], "stopReason": "aborted"}
    pi.add("message", message=aborted)
    pi.prompt("Another job.")
    assert "- once:" in pi.finish()


def test_a_skill_whose_file_has_gone_is_a_candidate_without_a_description():
    pi = FakePi()
    path = pi.write("once")
    pi.load("once")
    pi.prompt()
    del pi.disk.files[path]
    assert "- once: \n" in pi.finish()


def test_a_skill_that_was_pinned_and_unpinned_is_no_candidate():
    pi = FakePi()
    pi.write("alpha")
    pi.prompt()
    pi.command("pin alpha")
    pi.command("unpin alpha")
    assert pi.finish() is None
