"""A resumed session's old entries: each is judged once, and none that matters is missed."""

import pytest

from harness.history import write_session
from harness.model import Answer
from harness.sandbox import last_rule, rules
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    load_beside,
    stored,
    through_compaction,
)

MANY_CALLS = [call("read", path="absent.txt")] * 30


def in_bare_pi(box, *flags):
    ours, box.extensions = box.extensions, []
    pi = box.start(*flags)
    box.extensions = ours
    return pi


def much_later(box, pi, *flags):
    ask(box, pi, "Something else.")
    ask(box, pi, "Go on.", *MANY_CALLS, Answer())
    pi.stop()
    through_compaction(box, box.start("--continue", *flags), "More.")


@pytest.mark.parametrize("route", ["read", "command", "shell"])
def test_a_skill_from_three_compactions_before_the_extension_was_installed(newest, route):
    box = newest
    path = box.add_skill("alpha")
    pi = in_bare_pi(box)
    ask(box, pi, "Hello.")
    if route == "read":
        ask(box, pi, "Work.", call("read", path=str(path)), Answer())
    elif route == "command":
        ask(box, pi, "/skill:alpha")
    else:
        pi.ask("bash", command=f"cat {path}")
    for _ in range(3):
        through_compaction(box, pi, "Something else.")
    pi.stop()
    assert copies(ask(box, box.start("--continue"), "More."), "alpha") == 1


def test_an_old_message_that_holds_a_skill_without_naming_it(newest):
    body = f"{rules('beta', 100)}\n{last_rule('beta')}"
    newest.add_skill("alpha").write_text(f"---\nname: alpha\ndescription: A.\n---\n{body}")
    pi = in_bare_pi(newest)
    ask(newest, pi, body)
    much_later(newest, pi)
    assert_promise(newest, beta=1)


def test_an_old_call_that_names_only_the_skills_folder(newest):
    folder = newest.add_skill("alpha", under=newest.project).parent
    flags = ["--skill", str(folder.rename(folder.with_name("Rules (c++)")))]
    pi = in_bare_pi(newest, *flags)
    ask(newest, pi, "Work.", call("bash", command="cat 'Rules (c++)'/*"), Answer())
    much_later(newest, pi, *flags)
    assert_promise(newest, alpha=1)


def test_an_old_skill_is_of_an_earlier_run_and_so_may_be_finished(newest):
    pi = in_bare_pi(newest)
    ask(newest, pi, "The first job.", call("read", path=str(newest.add_skill("once"))), Answer())
    ask(newest, pi, "Go on.", *MANY_CALLS, Answer())
    pi.stop()
    newest.model.adds_to_summary = lambda request: request.verdicts("once")
    resumed = newest.start("--continue")
    resumed.slash("/sr")
    resumed.ask("compact")
    assert len(stored(newest, "dropped")) == 1


@ONLY_NEWEST
def test_a_load_from_many_compactions_ago_is_found_and_judged_once(box):
    path = box.root / "long.jsonl"
    write_session(path, box.project, box.add_skill("alpha"), "reads", megabytes=7)
    for _ in range(2):
        pi = box.start("--session", str(path))
        ask(box, pi, "Next?")
        pi.stop()
    assert_promise(box, alpha=1)
    assert path.read_text().count('"skill-reinject:read"') == 1


def test_a_session_that_cannot_be_described_leaves_the_sidecar_alive(newest):
    load_beside(newest, "broken-tool-list")
    newest.add_skill("alpha")
    pi = newest.start()
    pi.slash("/sr")
    sidecars, heard = pi.sidecars(), len(pi.events)
    ask(newest, pi, "Break it.")
    (warning,) = pi.notices(heard)
    assert "Could not describe this session" in warning
    assert copies(through_compaction(newest, pi, "/skill:alpha"), "alpha") == 1
    assert pi.sidecars() == sidecars
