"""Settings in a running Pi."""

import json

from skill_reinject import __version__
from support import ONLY_NEWEST, ask


@ONLY_NEWEST
def test_edits_apply_at_once_through_a_symlink_and_global_on_keeps_the_link(box):
    box.configure()
    target = box.root / "dot files" / "pi.json"
    target.parent.mkdir()
    box.settings.rename(target)
    box.settings.symlink_to(target)
    pi = box.start()
    before = json.loads(target.read_text())
    assert "On for all sessions." in pi.slash("/skill-reinject global on")
    assert pi.footers[-1] == "skills on·0"
    assert box.settings.is_symlink()
    assert json.loads(target.read_text()) == {**before, "skillReinject": {"enabled": True}}
    target.write_text(json.dumps(before))
    pi.wait_for_footer("skills off·0")


def test_a_file_broken_while_pi_runs_is_named_once_and_changes_nothing(newest):
    pi = newest.start()
    pi.slash("/sr")
    heard = len(pi.events)
    newest.settings.write_text('{"skillReinject": {"enabled": false,}}')
    pi.first(lambda event: "is not valid JSON" in event.get("message", ""), heard)
    ask(newest, pi, "Hello.")
    assert (len(pi.notices(heard)), pi.footers[-1]) == (1, "skills on·0")


def test_project_settings_that_appear_later_need_real_trust(box):
    box.configure()
    never_asked, approved = box.start(), box.start("--approve")
    for pi in (never_asked, approved):
        pi.slash("/sr")
    (box.project / ".pi").mkdir()
    (box.project / ".pi" / "settings.json").write_text('{"skillReinject": {"enabled": true}}')
    approved.wait_for_footer("skills on·0")
    assert "enabled: on (project)" in approved.slash("/sr")
    assert "enabled: off (default)" in never_asked.slash("/skills-reinject")
    assert "enabled: off (default)" in box.start("--no-approve").slash("/sr")


def test_the_first_line_and_the_doctor_name_the_layer_that_switches_it_off(newest):
    (newest.agent / "skill-reinject-welcome-shown").unlink()
    file = newest.project / ".pi" / "settings.json"
    file.parent.mkdir()
    file.write_text('{"skillReinject": {"enabled": false, "pinned": []}}')
    pi = newest.start("-a")
    pi.wait_for_footer("skills off·0")
    (welcome,) = pi.notices()
    report = pi.slash("/sr doctor")
    for said in (welcome, report):
        assert f"switched off by this project's settings ({file})" in said
        assert "global on" not in said
    assert "replaces your global list" in report
    assert "as with -a" in report
    assert f"version {__version__}" in report
