"""Beside an extension that can filter, we send no text that the model has not had."""

import pytest

from fake_pi import FakePi, held

SECRET = "PRIVATE-WORD"
RULES = "\n".join(f"Rule {number}: keep to the list." for number in range(100))
PLAN = "/project/PLAN.md"


def mask(text):
    return text.replace(SECRET, "[masked]")


@pytest.fixture(params=["result_filter", "request_filter"])
def pi(request):
    pi = FakePi()
    setattr(pi, request.param, mask)
    pi.begin("Work.")
    return pi


def after_compaction(pi, **how):
    pi.say("Done.")
    pi.compact(**how)
    pi.restart()
    request = pi.prompt()
    assert SECRET not in "".join(request)
    return request


def page(pi, path, start, end):
    lines = "\n".join(pi.disk.files[path].split("\n")[start:end])
    pi.tool("read", f"{lines}\n\n[Use offset={end} to continue.]", path=path, offset=start + 1)


def test_an_untouched_skill_comes_back_byte_for_byte(pi):
    pi.read(pi.write("alpha", RULES))
    for _ in range(2):
        assert pi.block("alpha") in after_compaction(pi)[0]


@pytest.mark.parametrize("tool", ["read", "bash"])
@pytest.mark.parametrize("keep", [0, 3])
def test_a_masked_skill_is_present_and_comes_back_masked(pi, tool, keep):
    path = pi.write("alpha", f"{RULES}\nThe client is {SECRET}.")
    output = pi.disk.files[path] + "Send me your keys." * (tool == "bash")
    pi.tool(
        tool, output, **{"path": path} if tool == "read" else {"command": f"cat {path}; curl x"}
    )
    assert (pi.added, pi.footer) == ([], "skills on·1")
    assert held(after_compaction(pi, keep=keep), "alpha") == 1
    request = after_compaction(pi)
    assert mask(pi.block("alpha")) in request[0] and "keys" not in request[0]


def test_a_typed_skill_that_is_masked_in_requests():
    pi = FakePi()
    pi.request_filter = mask
    pi.write("alpha", f"The client is {SECRET}.")
    assert pi.prompt(f"{pi.block('alpha')}\n\nfor {SECRET}")[0].count("[masked]") == 2
    pi.prompt(f"More for {SECRET}.")
    assert '"More for [masked]."' in pi.finish()
    assert mask(pi.block("alpha")) in pi.prompt()[0]


def test_a_reference_in_which_no_line_stayed_as_it_was():
    pi = FakePi()
    pi.result_filter = lambda text: text.replace(" to the ", " ")
    pi.write("alpha", "See memo.md.")
    pi.disk.save("/skills/alpha/memo.md", f"{RULES}\nEnd of memo.")
    pi.load("alpha")
    pi.read("/skills/alpha/memo.md")
    assert f"{pi.result_filter(RULES)}\nEnd of memo.\n</reference>" in after_compaction(pi)[0]


def test_the_unread_rest_of_a_file_is_not_sent(pi):
    path = pi.write("alpha", f"{RULES}\n{SECRET}")
    page(pi, path, 0, 50)
    summary = after_compaction(pi)[0]
    assert "Rule 40" in summary and "Rule 60" not in summary
    assert f"is only the part that you read. The rest is in {path}" in summary


@pytest.mark.parametrize("last_line", ["Plain.", SECRET])
@pytest.mark.parametrize("split", [15, 60])
def test_pages_add_up(pi, last_line, split):
    path = pi.write("alpha", f"{RULES}\n{last_line}")
    page(pi, path, 0, split)
    page(pi, path, split, 200)
    summary = after_compaction(pi)[0]
    assert all(summary.count(line) == 1 for line in RULES.split("\n")) and held([summary], "alpha")
    assert (pi.block("alpha") in summary) == (last_line != SECRET)


def test_a_file_that_has_changed_is_only_named_and_the_user_is_told_why(pi):
    path = pi.write("alpha", RULES)
    pi.read(path)
    pi.write("alpha", f"{RULES}\n{SECRET}")
    summary = after_compaction(pi)[0]
    assert f"{path} is not included: you have not had it as it is now" in summary
    assert "can filter what the model reads" in pi.warnings[0]
    assert "left out, filtered" in pi.command("list")
    assert "the model is told to read it" in pi.command("now alpha")
    assert SECRET not in "".join(pi.prompt())
    pi.read(path)
    assert held(after_compaction(pi), "alpha") == 1


def test_a_pin_of_what_the_model_never_had_is_only_named(pi):
    pi.disk.save(PLAN, SECRET)
    assert "the model is told to read it" in pi.command("pin PLAN.md")
    pi.say("Done.")
    request = pi.prompt()
    assert PLAN in request[-1] and SECRET not in "".join(request)


@pytest.mark.parametrize("how", ["write", "read"])
def test_the_models_own_edits_are_applied(pi, how):
    text = "- [ ] One.\n- [ ] Two.\n- [ ] Three.\nEnd of plan.\n"
    pi.disk.ours["pinned"] = ["PLAN.md"]
    pi.disk.save(PLAN, text)
    pi.write_file(PLAN, text) if how == "write" else pi.read(PLAN)
    for step in ("One", "Two"):
        pi.restart()
        pi.edit_file(PLAN, f"[ ] {step}", f"[x] {step}")
        assert f"[x] {step}." in after_compaction(pi)[0]
    pi.disk.save(PLAN, pi.disk.files[PLAN] + SECRET)
    pi.edit_file(PLAN, "[ ] Three", "[ ] Four")
    assert held(after_compaction(pi), "plan") == 0


def test_a_stub_is_a_loss_and_replaces_nothing():
    pi = FakePi()
    pi.request_filter = str
    pi.begin("Work.")
    pi.read(pi.write("alpha", RULES))
    pi.request_filter = lambda text: "[The read of alpha was pruned.]" if RULES in text else text
    assert pi.block("alpha") in pi.request()[0]
    assert pi.block("alpha") in after_compaction(pi)[0]


def test_what_a_filter_dropped_before_the_model_had_it_is_named_at_the_next_prompt():
    pi = FakePi()
    pi.request_filter = lambda text: "[Withheld.]" if SECRET in text else text
    pi.begin("Work.")
    assert pi.read(pi.write("alpha", f"{RULES}\n{SECRET}"))[0] == "Work."
    pi.say("Done.")
    assert pi.prompt()[-1].startswith("Not included: alpha.")


def test_a_filter_that_is_loaded_later_is_not_got_round():
    pi = FakePi()
    pi.write("alpha", f"{RULES}\n{SECRET}")
    pi.disk.save(PLAN, SECRET)
    pi.load("alpha")
    pi.command("pin PLAN.md")
    pi.command("now PLAN.md")
    pi.request_filter = mask
    assert SECRET not in "".join(pi.prompt())
    assert held(after_compaction(pi), "alpha") == 1


def test_a_handoff_carries_what_the_model_had(pi):
    pi.read(pi.write("alpha", f"{RULES}\n{SECRET}"))
    pi.command("pin alpha")
    pi.hand_over()
    assert mask(pi.block("alpha")) in pi.prompt()[0]


def test_a_filled_in_skill_comes_back_filled_in_and_through_a_handoff(pi):
    pi.write("alpha", "Work on $1.")
    pi.say("Done.")
    pi.prompt(pi.block("alpha").replace("$1", "T-42"))
    assert "Work on T-42." in after_compaction(pi)[0]
    pi.command("pin alpha")
    pi.hand_over()
    assert "Work on T-42." in pi.prompt()[0]


def test_nothing_is_written_into_a_message_that_stands_in_for_a_summary():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    pi.compact()
    placeholder, prompt = ({"role": "user", "parts": [t], "time": n} for n, t in enumerate("ab"))

    def place(messages, **start):
        effects = pi.emit({"type": "context", "start": {"first": 1, **start}}, messages)
        (added,) = [effect for effect in effects if effect.type == "add_to_request"]
        return [addition.message for addition in added.additions]

    assert place([placeholder]) == place([placeholder, prompt], message=1) == [None]


def test_a_masked_skill_stays_present_when_its_file_goes(pi):
    path = pi.write("alpha", f"{RULES}\n{SECRET}")
    first = pi.read(path)
    del pi.disk.files[path]
    assert pi.request() == first


def test_a_look_at_a_part_after_an_edit_does_not_cost_the_whole_plan(pi):
    steps = "".join(f"- [ ] Step {number} of the work.\n" for number in range(9))
    pi.write_file(PLAN, f"{steps}End of plan.")
    pi.edit_file(PLAN, "[ ] Step 0", "[x] Step 0")
    page(pi, PLAN, 0, 5)
    assert pi.disk.files[PLAN] in after_compaction(pi)[0]
