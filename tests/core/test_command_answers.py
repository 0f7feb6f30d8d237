"""What each command answers, and whether as a warning."""

import pytest

from fake_pi import FakePi, held

PINNED = "Pinned beta for this session.\nThe model gets beta with the next request."


@pytest.fixture
def pi():
    pi = FakePi()
    for name in ("alpha", "beta"):
        pi.write(name)
    pi.load("alpha")
    return pi


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("on", "On for this session."),
        ("off", "Off for this session."),
        ("reset", "This session follows your settings again, so it is on."),
        ("integration defer", "Integration is defer for this session."),
        ("global off", "Off for all sessions."),
        ("clear", "Stopped tracking 1 skill."),
        ("forget alpha", "Forgot alpha, until used again."),
        ("pin beta", PINNED),
        ("pin /skills/beta/SKILL.md", PINNED),
        ("debug", "No snapshot yet.\n  delivery: auto, guard on"),
        ("settings", "The panel needs Pi's terminal UI. Edit skillReinject in settings.json."),
    ],
)
def test_a_plain_answer(pi, typed, answer):
    assert (pi.command(typed), pi.warnings) == (f"skill-reinject: {answer}", [])


def test_with_nothing_tracked(pi):
    pi.command("clear")
    assert "No skills are tracked" in pi.command("list")
    assert pi.command("now") == "skill-reinject: There is nothing to restore."


def test_on_names_what_it_brings_back(pi):
    pi.command("off")
    assert pi.command("pin alpha").endswith("Pinned alpha for this session.")
    pi.compact()
    expected = "skill-reinject: On for this session.\nThe model gets alpha with the next request."
    assert pi.command("on") == expected
    assert pi.command("on") == expected


def test_global_names_the_way_out_only_if_the_session_disagrees(pi):
    pi.command("off")
    assert pi.command("global off") == "skill-reinject: Off for all sessions."
    assert pi.command("global on").endswith(
        "but this session's own value still wins here. /skill-reinject reset removes it."
    )


def test_the_panel_marks_only_the_setting_that_the_session_overrides(pi):
    pi.mode = "tui"
    pi.command("off")
    (panel,) = [e for e in pi.emit({"type": "command", "text": "settings"}) if e.type == "panel"]
    rows = {row.id.partition(":")[2]: row for row in panel.rows}
    assert [name for name, row in rows.items() if "own value wins" in row.description] == [
        "enabled"
    ]
    assert rows["retireFinished"].values == ["read", "all", "off"]
    assert (rows["debug"].values, rows["maxTokens"].values) == (["true", "false"], [])


@pytest.mark.parametrize(
    ("key", "typed", "saved"),
    [("maxTokens", "12500", 12_500), ("pinned", '["a*"]', ["a*"]), ("integration", "off", "off")],
)
def test_the_panel_saves_what_is_typed(pi, key, typed, saved):
    pi.emit({"type": "panel_change", "row": f"setting:{key}", "value": typed})
    assert pi.disk.ours[key] == saved


@pytest.mark.parametrize("typed", ["many", "-1", "1.5", ""])
def test_the_panel_refuses_a_bad_value_and_says_what_is_allowed(pi, typed):
    pi.emit({"type": "panel_change", "row": "setting:maxTokens", "value": typed})
    assert "maxTokens" not in pi.disk.ours
    assert pi.warnings[-1].endswith("Allowed: a whole number, 0 or more.")


def test_the_panel_pins_a_skill_with_a_colon_in_its_path(pi):
    path = pi.write("gamma", folder="/a:b")
    pi.load("gamma")
    pi.emit({"type": "panel_change", "row": f"item:{path}", "value": "pinned"})
    assert "pinned" in pi.command("list")


def test_a_setting_that_cannot_be_saved_is_a_warning(pi):
    pi.disk.is_read_only = True
    pi.command("global off")
    assert pi.warnings == ["skill-reinject: Nothing was saved. /agent is read-only."]


def test_a_name_that_stands_for_nothing_is_a_warning_and_no_more(pi):
    assert pi.command("unpin alhpa xyz") == pi.warnings[0]
    assert 'Nothing that is tracked is named "alhpa xyz". Did you mean "alpha"?' in pi.warnings[0]


def test_forget_is_suggested_only_for_a_tracked_name(pi):
    assert "run /skill-reinject forget" not in pi.command("exclude nothing")


def test_help_alone_and_with_a_typo(pi):
    assert pi.command("help").startswith("Usage: /skill-reinject [subcommand]")
    assert '"lsit" is not a command. Did you mean "list"?' in pi.command("help lsit")


def test_two_strangers_of_one_name_are_pinned_by_path(pi):
    paths = [pi.write("twin", folder=folder, register=False) for folder in ("/one", "/two")]
    for path in paths:
        pi.tool("read", pi.disk.files[path], path=path)
    pi.command("pin twin")
    assert pi.warnings[0].endswith(f"Pin one by its path: {paths[1]}, {paths[0]}")
    pi.command(f"pin {paths[0]}")
    assert pi.last("wish")["data"]["items"][0]["location"] == paths[0]


def test_of_two_files_of_one_name_the_trusted_one_is_pinned(pi):
    mine, theirs = (pi.write("twin", folder=f, register=False) for f in ("/mine", "/theirs"))
    pi.prompt(pi.block("twin", mine))
    pi.tool("read", pi.disk.files[theirs], path=theirs)
    pi.command("pin twin")
    assert pi.last("wish")["data"]["items"][0]["location"] == mine


def test_a_plain_file_stays_plain_when_it_is_pinned_again(pi):
    pi.disk.save("/project/plan.md", "End of plan.")
    pi.command("pin plan.md")
    assert pi.command("pin plan.md") == "skill-reinject: Already pinned: plan.md."
    assert '<file name="plan.md"' in pi.prompt()[-1]
    pi.command("unpin plan.md")
    assert held(pi.prompt(), "plan") == 0


@pytest.mark.parametrize(
    ("guard", "version", "phase", "sent", "stored"),
    [
        (True, "0.84.3", "running", 0, 1),
        (False, "0.84.3", "running", 0, 0),
        (False, "0.84.3", "idle", 1, 1),
        (False, "0.84.4", "running", 1, 0),
    ],
)
def test_now_never_splits_a_tool_call_from_its_result(guard, version, phase, sent, stored):
    pi = FakePi(guard=guard)
    pi.version = version
    pi.write("alpha")
    pi.load("alpha")
    effects = pi.emit({"type": "command", "text": "now"}, phase=phase)
    assert [effect.how for effect in effects if effect.type == "send"] == ["append"] * sent
    assert len(pi.stored("restore")) == stored
    assert bool(pi.warnings) == (sent == stored == 0)


def test_now_names_a_missing_skill_to_the_model_once_and_warns_each_time(pi):
    del pi.disk.files["/skills/alpha/SKILL.md"]
    assert pi.command("now").startswith("skill-reinject: Not kept: alpha (")
    assert not pi.stored("restore")
    pi.compact()
    for _ in range(2):
        assert pi.command("now") == pi.warnings[-1]
    assert len(pi.stored("restore")) == 1


def test_the_status_and_the_list_name_what_is_finished_or_left_out():
    pi = FakePi(maxTokens=500, guard=False, exclude=["shunned"])
    pi.commands = ["auto-compact"]
    once = pi.write("once")
    pi.write("large", "Rule. " * 1_000)
    pi.write("shunned")
    pi.prompt()
    pi.tool("read", pi.disk.files[once], path=once)
    pi.say("Done.")
    pi.load("shunned", "large")
    pi.finish("once")
    pi.prompt()
    status = pi.command("")
    assert "  delivery: auto, guard off, auto-compact detected" in status
    assert (
        "  lost (no room): large\n  let go (excluded): shunned\n  let go (finished): once\n"
        in status
    )
    assert "In use: 1,506 tokens" in pi.command("list")
    assert "  finished: once" in pi.command("debug")
    pi.command("off")
    assert "enabled: off (session)" in pi.command("")


def test_the_list_says_when_a_file_has_gone(pi):
    del pi.disk.files["/skills/alpha/SKILL.md"]
    assert "-  in context (deleted since)\n" in pi.command("list")
    pi.compact()
    assert "-  lost (its file is missing)\n" in pi.command("list")


def test_now_with_nothing_lost_says_that_it_sends_a_second_copy(pi):
    expected = "skill-reinject: Nothing is lost, so this makes a second copy.\nThe model gets alpha"
    assert pi.command("now").startswith(expected)


def test_pin_takes_a_glob_of_paths_but_no_strangers_skill(pi):
    for name in ("one", "two"):
        pi.disk.save(f"/project/docs/plans/{name}.md", f"End of {name}.")
    pi.write("stranger", folder="/project/docs", register=False)
    assert "Pinned docs/plans/one.md and docs/plans/two.md for" in pi.command("pin docs/*/*.md")
    request = pi.prompt()
    assert [held(request, name) for name in ("one", "two", "stranger")] == [1, 1, 0]


def test_the_panel_has_plain_labels_and_calls_each_item_what_it_is():
    pi = FakePi(mode="tui")
    pi.write("alpha", "See memo.md.")
    pi.disk.save("/skills/alpha/memo.md", "End of memo.")
    pi.load("alpha")
    pi.read("/skills/alpha/memo.md")
    pi.write_file("/project/PLAN.md", "- [ ] One.")
    (panel,) = [e for e in pi.emit({"type": "command", "text": "settings"}) if e.type == "panel"]
    labels = [row.label for row in panel.rows]
    assert labels[1:4] == ["document PLAN.md", "skill alpha", "reference alpha/memo.md"]
    assert [label for label in labels[4:] if label != label.lower()] == []
    assert pi.footer == "skills on·3"
    assert "tracked: 3 " in pi.command("")


def test_on_and_pin_promise_nothing_that_has_no_room():
    pi = FakePi(enabled=False, maxTokens=500)
    for name in ("large", "huge"):
        pi.write(name, "Rule. " * 1_000)
    pi.load("large")
    pi.compact()
    for typed, name in [("on", "large"), ("pin huge", "huge")]:
        answer = pi.command(typed)
        assert answer == pi.warnings[-1]
        assert f"No room for {name}: it needs" in answer
        assert "are free within maxTokens." in answer
        assert "The model gets" not in answer
        assert held(pi.prompt(), name) == 0


def test_pin_while_off_says_that_the_model_does_not_get_it():
    pi = FakePi(enabled=False)
    pi.write("alpha")
    assert pi.command("pin alpha").endswith("not have alpha. To send it: /skill-reinject on")
    assert held(pi.prompt(), "alpha") == 0


def test_unpin_of_what_is_not_pinned_says_so_and_stores_nothing(pi):
    assert pi.command("unpin alpha") == "skill-reinject: Not pinned: alpha."
    assert not pi.stored("wish")
