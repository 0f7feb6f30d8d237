"""A resumed session's old entries: few are sent to the sidecar, and none that matters is missed."""

import pytest

from harness.model import Answer
from harness.sandbox import last_rule, last_word, rules, step
from support import ask, assert_promise, call, copies, stored, through_compaction

MORE_THAN_ARE_RECENT = [call("read", path="absent.txt")] * 30


def in_bare_pi(box, *flags):
    ours, box.extensions = box.extensions, []
    pi = box.start(*flags)
    box.extensions = ours
    return pi


def much_later(box, pi, *flags):
    ask(box, pi, "Something else.")
    ask(box, pi, "Go on.", *MORE_THAN_ARE_RECENT, Answer())
    pi.stop()
    through_compaction(box, box.start("--continue", *flags), "More.")


@pytest.mark.parametrize("route", ["read", "command", "shell"])
def test_a_skill_from_long_before_the_extension_was_installed(box, route):
    path = box.add_skill("alpha")
    pi = in_bare_pi(box)
    ask(box, pi, "Hello.")
    if route == "read":
        ask(box, pi, "Work.", call("read", path=str(path)), Answer())
    elif route == "command":
        ask(box, pi, "/skill:alpha")
    else:
        pi.ask("bash", command=f"cat {path}")
    much_later(box, pi)
    assert_promise(box, alpha=1)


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
    ask(newest, pi, "Go on.", *MORE_THAN_ARE_RECENT, Answer())
    pi.stop()
    newest.model.adds_to_summary = lambda request: request.verdicts("once")
    resumed = newest.start("--continue")
    resumed.slash("/sr")
    resumed.ask("compact")
    assert len(stored(newest, "verdict")) == 1


def test_answers_that_are_not_sent_do_not_make_two_compactions_look_like_a_loop(newest):
    newest.configure(enabled=True, reinjectOnManualCompaction=True)
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), last_word())
    pi.ask("compact")
    ask(newest, pi, "Work.", step(), step(), step(), last_word())
    pi.stop()
    pi = in_bare_pi(newest, "--continue")
    pi.ask("compact")
    ask(newest, pi, "Go on.", *MORE_THAN_ARE_RECENT, Answer())
    pi.stop()
    request = ask(newest, newest.start("--continue"), "More.")
    assert stored(newest, "ceiling") == []
    assert copies(request, "alpha") == 1
