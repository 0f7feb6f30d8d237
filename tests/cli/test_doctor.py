import json
import shlex

import pytest

from skill_reinject.doctor import checks
from skill_reinject.settings import Configuration, SettingsFile
from support import ONLY_NEWEST, cli, copy_of_checkout, load_beside, through_compaction


def failures(box, *words):
    result = cli(box, "doctor", *words)
    found = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert result.returncode == bool(found)
    return "\n".join(found)


def test_a_healthy_installation(box):
    (box.project / ".pi").mkdir()
    (box.project / ".pi" / "settings.json").write_text(
        json.dumps({"skillReinject": {"debug": True}})
    )
    result = cli(box, "doctor")
    text = " ".join(result.stdout.split())
    assert result.returncode == 0
    assert "\x1b" not in text
    assert not box.model.requests
    for fact in (f"Pi: {box.pi_version}", "ok handshake", "compacts at 52,000", "sidecar.log"):
        assert fact in text
    for row in ("enabled true global", "debug true project", "guard true default"):
        assert row in text


@pytest.mark.parametrize(
    ("compaction", "cause"),
    [
        ({"reserveTokens": 64_000}, "the reserve fills the 64,000-token window"),
        ({"keepRecentTokens": 52_000}, "Pi keeps more than that"),
    ],
)
def test_compaction_that_would_idle_or_loop(newest, compaction, cause):
    newest.configure(compaction, enabled=True)
    failure = failures(newest)
    assert cause in failure
    assert '{"sandbox/scripted": {"reserveTokens": 16384, "keepRecentTokens": 20000}}' in failure


def test_each_fault_is_named_with_its_remedy(newest):
    old_pi = newest.root / "old-pi"
    old_pi.write_text("#!/bin/sh\necho 0.74.0\n")
    old_pi.chmod(0o755)
    newest.configure(integration="sometimes")
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(newest.root / "absent")
    found = failures(newest, "--pi", old_pi)
    assert "correct or unset PI_SKILL_REINJECT_PYTHON" in found
    assert "0.74.0 is older than 0.84.3; install Pi" in found
    assert 'integration is "sometimes"' in found
    assert "no-such-pi was not found; install Pi" in failures(newest, "--pi", "no-such-pi")


def test_a_python_without_the_libraries_fails_the_handshake(newest):
    newest.execute(["python3", "-m", "venv", "--without-pip", newest.root / "bare"])
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(newest.root / "bare" / "bin" / "python")
    assert "lacks websockets; install pi-skill-reinject into it" in failures(newest)


@ONLY_NEWEST
def test_a_pi_without_the_extension_gets_a_warning_whose_remedy_works(box):
    def finding():
        report = json.loads(cli(box, "doctor", "--json").stdout)
        assert report["settings"]["enabled"] == {"value": True, "from": "global"}
        return next(found for found in report["findings"] if found["subject"] == "extension")

    warning = finding()
    assert warning["verdict"] == "warn"
    box.extensions = []
    box.run(*shlex.split(warning["text"].partition("run pi ")[2]))
    assert finding()["verdict"] == "ok"


@ONLY_NEWEST
def test_pi_subagents_is_given_the_copy_that_pi_loads(box):
    clone = copy_of_checkout(box.root / "clone")
    box.change_pis_settings(packages=[str(clone), str(box.root / "pi-subagents")])
    findings = json.loads(cli(box, "doctor", "--json").stdout)["findings"]
    texts = {found["subject"]: found["text"] for found in findings}
    loaded = texts["extension"].removeprefix("Pi loads ")
    assert loaded.startswith(str(clone))
    assert f'["{loaded}"]' in texts["pi-subagents"]


def test_pi_subagents_without_the_setting_gets_a_warning_with_that_setting(tmp_path):
    def finding(**content):
        content |= {"packages": ["npm:pi-subagents@0.88.1"]}
        configuration = Configuration([SettingsFile("global", "settings.json", content)], {})
        (found,) = checks.subagents(configuration, [], "/my folder/index.ts")
        return found

    warning = finding(subagents={"defaultSubagentOnlyExtensions": ["/other.ts"]})
    setting = json.loads("{" + warning.text.partition("settings.json: ")[2] + "}")
    assert setting["subagents"]["defaultSubagentOnlyExtensions"] == [
        "/other.ts",
        "/my folder/index.ts",
    ]
    assert (warning.verdict, finding(**setting).verdict) == ("warn", "ok")


@ONLY_NEWEST
def test_it_says_when_another_extension_writes_the_summaries(box):
    load_beside(box, "own-summary")
    pi = box.start()
    assert "no skill is judged finished" not in pi.slash("/sr doctor")
    through_compaction(box, pi, "Work.")
    assert "no skill is judged finished" in pi.slash("/sr doctor")
