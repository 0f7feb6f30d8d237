"""A failure of ours never reaches Pi, and leaves a trace."""

import os
import sys

import pytest

from harness.model import Answer
from harness.sandbox import step
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    copy_of_checkout,
    load_beside,
    through_compaction,
)


def own_python(box, script):
    python = box.root / "python"
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(python)


def own_log(box):
    box.env["PI_SKILL_REINJECT_PYTHON"] = sys.executable
    box.env["XDG_CACHE_HOME"] = str(box.root / "cache")
    return box.root / "cache" / "pi-skill-reinject" / "sidecar.log"


@pytest.mark.parametrize("python", ["settings.json/python", "settings.json", "absent", "x" * 5_000])
def test_an_interpreter_that_cannot_be_started_is_named_once(newest, python):
    newest.env["PI_SKILL_REINJECT_PYTHON"] = os.path.join(newest.agent, python)
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    assert_promise(newest, alpha=0)
    (notice,) = pi.notices()
    assert "correct or unset PI_SKILL_REINJECT_PYTHON" in notice
    pi.stop()
    assert pi.process.returncode == 0


def test_an_odd_tool_call_does_not_end_restoring(newest):
    path = newest.add_skill("alpha")
    odd = call("bash", command=f"grep -rc 'file:////[a-z]' {path.parent}")
    through_compaction(newest, newest.start(), "/skill:alpha", odd)
    assert_promise(newest, alpha=1)


def test_a_busy_sidecar_is_left_to_finish(newest):
    slow_disk = (
        "import os, runpy, sys, time; stat = os.stat;"
        "os.stat = lambda p, **k: (time.sleep(0.1 * str(p).endswith('SKILL.md')), stat(p, **k))[1];"
        "sys.argv = sys.argv[4:]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    own_python(newest, f'echo >> {newest.root}/starts; exec {sys.executable} -c "{slow_disk}" "$@"')
    for number in range(25):
        newest.add_skill(f"skill-{number}")
    newest.add_skill("alpha")
    through_compaction(newest, newest.start(), "/skill:alpha", call("bash", command="seq 99"))
    assert_promise(newest, alpha=1)
    assert (newest.root / "starts").read_text() == "\n"


def test_a_step_that_fails_is_logged_without_its_text_and_the_user_is_warned_once(box):
    log = own_log(box)
    load_beside(box, "full-disk")
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    through_compaction(box, pi, "More.")
    assert_promise(box, alpha=0)
    (warning,) = pi.notices()
    assert "Could not store an entry" in warning
    assert str(log) in warning
    assert "could not store an entry: Error at full-disk.ts" in log.read_text()
    assert "confidential" not in log.read_text()


@pytest.mark.parametrize("announced", [True, False])
def test_without_the_patches_the_guard_runs_in_pis_own_event(newest, announced):
    log = own_log(newest)
    load_beside(newest, "without-patches")
    if not announced:
        load_beside(newest, "quiet-compaction")
    newest.add_skill("alpha")
    ask(newest, newest.start(), "/skill:alpha", step(), step(full=True), step(), Answer())
    assert_promise(newest, alpha=1)
    assert "could not wrap emitContext" in log.read_text()


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["--list-models"], ["-p", "Hi."]])
def test_python_starts_only_where_a_session_follows(box, words):
    own_python(box, f'touch {box.root}/started; exec {sys.executable} "$@"')
    box.model.will_say(Answer())
    assert box.run(*words).returncode == 0
    assert (box.root / "started").exists() == ("-p" in words)


@pytest.mark.parametrize(
    ("script", "facts"),
    [("exit 9", ["it stopped", "launch.py"]), ("echo It is on fire. >&2", ["It is on fire."])],
)
def test_the_doctor_answers_while_the_sidecar_cannot_start(newest, script, facts):
    own_python(newest, script)
    answer = newest.start().slash("/sr doctor").partition("FAIL  sidecar:")[2]
    for fact in (*facts, "set by PI_SKILL_REINJECT_PYTHON", "sidecar.log"):
        assert fact in answer


@ONLY_NEWEST
def test_on_a_nearly_full_disk_nothing_of_ours_is_written_and_pi_goes_on(box):
    load_beside(box, "nearly-full-disk")
    for name in ("alpha", "beta"):
        box.add_skill(name)
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    ask(box, pi, "More.", step(), Answer())
    assert_promise(box, alpha=0)
    (warning,) = pi.notices()
    assert "disk is nearly full" in warning
    answer = pi.slash("/sr pin beta")
    assert "Pinned" not in answer
    assert "nothing has changed" in answer
    assert copies(ask(box, pi, "And then?"), "beta") == 0
    assert "alpha" in pi.slash("/sr list")
    assert not [entry for entry in box.entries() if "customType" in entry]


def test_an_entry_that_takes_the_sidecar_down_twice_is_skipped_and_the_user_is_told_once(newest):
    dies_on_a_path = (
        "import os, runpy, sys; stat = os.stat;"
        "os.stat = lambda p, **k: os._exit(1) if 'poison' in str(p) else stat(p, **k);"
        "sys.argv = sys.argv[4:]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    own_python(newest, f'exec {sys.executable} -c "{dies_on_a_path}" "$@"')
    path = newest.add_skill("alpha")
    poisoned = [("bash", {"command": f"echo poison-{number}.md"}) for number in range(3)]
    pi = newest.start()
    through_compaction(newest, pi, "Work.", Answer("", [*poisoned, ("read", {"path": str(path)})]))
    (notice,) = pi.notices()
    assert "stopped the sidecar twice, and is skipped" in notice
    pi.stop()
    resumed = newest.start("--continue")
    through_compaction(newest, resumed, "More.")
    assert_promise(newest, alpha=1)
    assert resumed.notices() == []


def test_after_an_update_and_a_reload_the_new_codes_patches_are_in_force(newest):
    checkout = copy_of_checkout(newest.root / "checkout")
    patches = checkout / "extension_shim" / "pi" / "patches.ts"
    todays = patches.read_text()
    # As in a release that neither saw Pi's session nor added anything to a request.
    older = todays.replace("agentSessions().set(session.sessionManager, session)", "void session")
    older = older.replace("return observed ?? handlers()", "return given")
    patches.write_text(older.replace("[stored]) => {", "[stored], given = stored) => {"))
    newest.extensions = [checkout / "extension_shim" / "index.ts"]
    load_beside(newest, "loaders")
    newest.add_skill("alpha")
    pi = newest.start()
    assert "an extension that we cannot see" in pi.slash("/sr doctor")
    patches.write_text(todays)
    pi.slash("/do-reload")
    assert "cannot see" not in pi.slash("/sr doctor")
    through_compaction(newest, pi, "/skill:alpha")
    assert_promise(newest, alpha=1)
