"""What the user is told unasked: the report of a compaction, and the standing notices."""

import pytest

from fake_pi import FakePi, held

LARGE = "Rule. " * 1_000


def loaded(*names, text="Take care.", **options):
    pi = FakePi(**options)
    for name in names:
        pi.write(name, text)
    pi.load(*names)
    return pi


def report(pi):
    data = pi.last("report")["data"]
    return data["level"], data["text"].removeprefix("skill-reinject: ")


@pytest.mark.parametrize("how", [{"phase": "running"}, {"phase": "ended"}, {"keep": 2}])
def test_a_plain_success_is_one_line_and_no_notification(how):
    pi = loaded("alpha")
    pi.compact(**how)
    assert (report(pi), pi.notices) == (("info", "Kept 1 skill."), [])
    assert pi.footer == "skills on·1"


def test_a_compaction_without_an_event_is_reported_as_restored_at_the_prompt():
    pi = loaded("alpha")
    pi.compact(reason=None)
    pi.prompt()
    assert report(pi) == ("info", "Kept 1 skill.")


def test_with_no_skill_nothing_is_said():
    pi = loaded()
    pi.compact()
    assert report(pi) == ("info", "")


@pytest.mark.parametrize(
    ("names", "enabled", "level", "text"),
    [
        (
            "ab",
            True,
            "warning",
            "Not kept after your /compact: b and a. To restore them: /skill-reinject now",
        ),
        (
            "a",
            False,
            "info",
            "Restoring is off, so the model does not have a. To send it: /skill-reinject on",
        ),
    ],
)
def test_what_was_dropped_is_named_with_the_way_back(names, enabled, level, text):
    pi = loaded(*names, enabled=enabled, reinjectOnManualCompaction=False)
    pi.compact(reason="manual", phase="idle")
    assert (report(pi), pi.notices) == ((level, text), [f"skill-reinject: {text}"])


def test_what_is_dropped_while_off_comes_back_when_the_settings_switch_it_on():
    pi = loaded("alpha", enabled=False)
    pi.compact()
    pi.disk.ours["enabled"] = True
    assert held(pi.prompt(), "alpha") == 1


@pytest.mark.parametrize(("mode", "notices"), [("tui", 0), ("rpc", 1), ("print", 1)])
def test_a_snapshot_is_sent_where_no_entry_is_drawn(mode, notices):
    pi = loaded(mode=mode, debug=True)
    pi.compact()
    assert report(pi)[1].startswith("skill-reinject [session_compact]\n")
    assert len(pi.notices) == notices


def test_no_room_says_what_did_not_fit_and_leaves_the_settings_to_the_doctor():
    pi = loaded("a", "b", text=LARGE, maxTokens=500)
    pi.compact()
    assert report(pi) == (
        "warning",
        "No room for b and a: they need 3,056 tokens, and 500 are free within maxTokens. "
        "/skill-reinject doctor says what would make room.",
    )
    pi.disk.ours["maxTokens"] = 3_056
    request = pi.prompt()
    assert [held(request, name) for name in "ab"] == [1, 1]


def test_each_kind_of_loss_has_a_line_before_the_good_news_and_the_footer_agrees_with_the_list():
    pi = loaded("a", "b", "gone", text=LARGE, maxTokens=1_528)
    del pi.disk.files["/skills/gone/SKILL.md"]
    pi.compact()
    missing, no_room, kept = report(pi)[1].split("\n")
    assert missing.startswith("Not kept: gone (/skills/gone/SKILL.md is missing).")
    assert no_room == (
        "No room for a: it needs 1,528 tokens, and 1 is free within maxTokens. "
        "To send it anyway: /skill-reinject now a"
    )
    assert kept == "Kept 1 skill."
    assert pi.footer == "skills on·3 (2 lost)"
    assert pi.command("list").count("  lost (") == 2
    pi.command("now a")
    assert held(pi.prompt(), "a") == 1


def test_in_the_terminal_a_restore_in_mid_run_is_announced_once():
    pi = loaded("alpha", mode="tui")
    pi.compact(phase="running")
    assert (report(pi)[1], pi.last("restore")["data"]["title"]) == (
        "Kept 1 skill.",
        "1 skill restored",
    )
    assert pi.last("restore")["data"]["isAnnounced"]


@pytest.mark.parametrize(
    ("case", "level", "why"),
    [
        ("stranger", "warning", "If you trust it: /skill-reinject pin alpha"),
        ("missing", "warning", "is missing). Fix the file, or run /skill-reinject forget alpha"),
        ("user only", "info", "To use it: /skill:alpha"),
        ("no skill", "warning", "frontmatter). Fix the file, or run /skill-reinject forget alpha"),
        (
            "unregistered",
            "warning",
            "Start Pi with --skill /skills/alpha/SKILL.md",
        ),
    ],
)
def test_each_reason_to_leave_a_skill_out_has_its_own_remedy(case, level, why):
    pi = FakePi(requireRegistered=case == "unregistered")
    head = "disable-model-invocation: true\n" * (case == "user only")
    path = pi.write("alpha", head=head, register=case != "stranger")
    pi.tool("read", pi.disk.files[path], path=path)
    if case == "missing":
        del pi.disk.files[path]
    if case == "no skill":
        pi.disk.save(path, "No frontmatter.")
    if case in ("no skill", "unregistered"):
        pi.registered.clear()
    pi.compact()
    assert report(pi)[0] == level
    assert report(pi)[1].endswith(why)


def test_each_skill_from_disk_gets_its_notice_once_and_no_warning():
    pi = loaded("alpha", "beta")
    for name in ("alpha", "beta", None):
        pi.registered.pop(name, None)
        pi.compact()
        pi.prompt()
        assert report(pi)[1].count("from disk") == bool(name)
    assert not pi.warnings


def test_trouble_that_comes_after_the_report_is_a_warning_at_the_prompt():
    pi = loaded("alpha")
    pi.compact()
    del pi.disk.files["/skills/alpha/SKILL.md"]
    pi.prompt()
    pi.prompt()
    (warning,) = pi.warnings
    assert warning.startswith("skill-reinject: Not kept: alpha (")


def test_forget_is_suggested_once_for_each_finished_skill_of_the_users():
    pi = loaded("alpha", "beta", "gamma")
    pi.prompt()
    for names, suggested in [(["alpha"], "alpha"), (["beta"], "beta"), ([], None)]:
        pi.finish(*names)
        pi.prompt()
        level, text = report(pi)
        assert level == "info"
        assert text.partition("/skill-reinject forget ")[2] == (suggested or "")


def test_a_refusal_is_a_warning_once_for_each_model():
    pi = loaded("alpha")
    for pi.model in ("one/model", "one/model", "two/model"):
        pi.say("Working.", inputTokens=20_000)
        pi.refuse()
        pi.compact()
    assert [warning.split(" takes less")[0].split()[-1] for warning in pi.warnings] == [
        "one/model",
        "two/model",
    ]


def test_a_restore_that_the_provider_did_not_get_is_told_once_and_counted():
    pi = loaded("alpha", "beta")
    assert not pi.check_payload()
    pi.compact(phase="running")
    assert pi.check_payload("alpha")
    assert not pi.check_payload()
    assert pi.footer == "skills on·2 (1 lost)"
    assert "lost (not delivered): alpha\n" in pi.command("")
    assert pi.command("list").count("not delivered") == 1
    pi.compact(phase="running")
    assert pi.check_payload("alpha")
    (warning,) = pi.warnings
    assert "The model did not get alpha. Another extension" in warning
    pi.model = "other/model"
    assert pi.check_payload()
    assert pi.footer == "skills on·2"


@pytest.mark.parametrize(
    ("mode", "pi_compacts", "hints"), [("rpc", True, 1), ("rpc", False, 0), ("print", True, 0)]
)
def test_the_hint_about_two_compactors_is_given_once_for_good(mode, pi_compacts, hints):
    pi = FakePi(mode=mode)
    pi.commands, pi.disk.compaction["enabled"] = ["auto-compact"], pi_compacts
    for _ in range(2):
        pi.refresh()
        pi.restart()
    assert ["both active" in warning for warning in pi.warnings] == [True] * hints


def test_a_problem_waits_for_the_redraw_and_is_told_once_while_it_stands():
    pi = loaded("alpha", mode="tui")
    pi.disk.ours["maxTokens"] = "many"
    pi.compact()
    pi.emit({"type": "refresh", "beforeRedraw": True})
    assert pi.notices == []
    answer = pi.command("on")
    assert pi.warnings == [answer]
    assert answer.startswith("skill-reinject: On for this session.")
    assert '"many"' in answer
    pi.disk.ours["maxTokens"] = 9_000
    pi.refresh()
    pi.disk.ours["maxTokens"] = "many"
    pi.refresh()
    assert len(pi.warnings) == 2


def test_the_footer_counts_whatever_is_out_of_the_context_and_is_sent_only_when_it_changes():
    pi = loaded("alpha", text=LARGE, maxTokens=500)
    pi.compact()
    assert pi.footer == "skills on·1 (1 lost)"
    pi.prompt()
    assert pi.footer == "skills on·1 (1 lost)"
    assert pi.emit({"type": "refresh", "beforeRedraw": False}) == []


@pytest.mark.parametrize(
    ("keep", "event", "branch"),
    [
        (0, "prompt", "defer"),
        (0, "request", "guard"),
        (2, "prompt", "skip"),
        (2, "request", "skip"),
    ],
)
def test_the_snapshot_of_a_compaction_without_an_event(keep, event, branch):
    pi = loaded("alpha")
    pi.compact(keep=keep, reason=None)
    getattr(pi, event)()
    assert f"deliveryBranch: {branch}\n  isIdle: unknown" in pi.command("debug")
