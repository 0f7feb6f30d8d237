"""Whatever happens to the sidecar, Pi goes on, and the user hears of it at most once."""

import base64
import json
import os
import signal
import socket
import sys
import time

import pytest

from harness import toolchain
from harness.model import Answer
from harness.rpc import eventually, resident_megabytes
from harness.sandbox import last_word, step
from harness.soak import FAULTS, soak
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    is_running,
    load_beside,
    through_compaction,
)

PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


def sidecar_of(pi):
    pi.slash("/sr")
    (pid,) = pi.sidecars()
    return pid


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_sidecar_is_replaced_without_a_word(box, how):
    box.configure()
    box.add_skill("alpha")
    pi = box.start()
    pi.slash("/sr on")
    pid, heard = sidecar_of(pi), len(pi.events)
    through_compaction(box, pi, "/skill:alpha", step(meanwhile=lambda: os.kill(pid, how)))
    assert_promise(box, alpha=1)
    assert not pi.notices(heard)
    assert not is_running(pid)


def test_a_short_soak():
    result = soak(compactions=12, seed=7, pi_version=toolchain.NEWEST_PI)
    assert result["compactions"] >= 12
    assert result["kills"] > 0
    assert [fault for fault in FAULTS if result[fault]] == []


def test_a_killed_pi_takes_its_sidecar_along(newest):
    pi = newest.start()
    pid = sidecar_of(pi)
    pi.process.kill()
    assert eventually(lambda: not is_running(pid))


def test_a_pi_suspended_while_it_waits_keeps_its_sidecar(newest):
    pi = newest.start()
    pid = sidecar_of(pi)
    os.kill(pid, signal.SIGSTOP)
    posted = pi.post("prompt", message="/sr on")
    time.sleep(0.3)
    pi.process.send_signal(signal.SIGSTOP)
    os.kill(pid, signal.SIGCONT)
    time.sleep(4)  # Past the time allowed for an answer.
    pi.process.send_signal(signal.SIGCONT)
    pi.first(lambda event: event.get("id") == posted)
    assert pi.sidecars() == [pid]


def test_fifty_new_sessions_and_reloads_leave_one_sidecar_of_the_same_size(newest):
    load_beside(newest, "loaders")
    newest.add_skill("alpha", "Rule. " * 15_000)
    pi = newest.start()
    sizes = []
    for _ in range(50):
        ask(newest, pi, "/skill:alpha")
        sizes.append(resident_megabytes(sidecar_of(pi)))
        pi.ask("new_session")
    assert sizes[-1] - sizes[5] < 2
    for _ in range(50):
        pi.slash("/do-reload")
    through_compaction(newest, pi, "/skill:alpha")
    assert_promise(newest, alpha=1)
    assert len(pi.sidecars()) == 1


@ONLY_NEWEST
def test_a_sidecar_that_keeps_dying_is_reported_once_and_tried_again_at_each_prompt(box):
    python = box.root / "python"
    python.write_text("#!/bin/sh\nexit 9\n")
    python.chmod(0o755)
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(python)
    box.add_skill("alpha")
    pi = box.start()
    assert copies(through_compaction(box, pi, "/skill:alpha"), "alpha") == 0
    (notice,) = pi.notices()
    assert "sidecar is unavailable" in notice
    assert "doctor" in notice
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    assert copies(ask(box, pi, "And now?"), "alpha") == 1


def test_the_environment_cannot_reach_into_the_sidecar(newest):
    marker = newest.root / "imported"
    for module in ("skill_reinject", "pydantic_core", "ruamel", "socket", "usercustomize"):
        (newest.project / f"{module}.py").write_text(f"open({str(marker)!r}, 'w')")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        newest.env |= dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY"], address)
        newest.env |= {"PYTHONPATH": str(newest.project), "NO_PROXY": "", "no_proxy": ""}
        assert "enabled: on" in newest.start().slash("/sr")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert not marker.exists()


def test_a_locale_without_utf8_changes_nothing(newest):
    newest.env |= {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    newest.add_skill("alpha", "Größe → 大小", under=newest.agent / "skills" / "навыки")
    assert "Größe → 大小" in through_compaction(newest, newest.start(), "/skill:alpha").conversation


@ONLY_NEWEST
def test_any_text_that_pi_can_hold_passes(box):
    box.offer_models(scripted=8_000_000)
    box.add_skill("alpha")
    (box.project / "dot.gif").write_bytes(base64.b64decode(PIXEL))
    pi = box.start()
    pid, heard = sidecar_of(pi), len(pi.events)
    nested = json.loads("[" * 400 + "]" * 400)
    box.model.will_say(
        Answer("Half \ud83d a pair.", [("bash", {"command": "true", "\udc00": nested})]),
        call("read", path="dot.gif"),
        last_word(),
    )
    image = {"type": "image", "data": PIXEL, "mimeType": "image/gif"}
    pi.prompt("/skill:alpha \ud800 \\ud800 \0 " + "many megabytes " * 800_000, images=[image])
    assert (pi.notices(heard), pi.sidecars()) == ([], [pid])
    assert "in context" in pi.slash("/sr list")


def test_damaged_and_newer_entries_are_skipped_with_one_notice(newest):
    newest.add_skill("alpha")
    first = newest.start()
    for command in ("/sr pin alpha", "/sr off"):
        first.slash(command)
    ask(newest, first, "/skill:alpha")
    first.stop()
    (file,) = newest.session_files()
    text = file.read_text().replace('"action":"pin"', '"action":7')
    file.write_text(text.replace('"v":5,"key"', '"v":6,"key"'))
    pi = newest.start("--continue")
    through_compaction(newest, pi, "More.")
    assert_promise(newest, alpha=1)
    (notice,) = pi.notices()
    assert "damaged" in notice
    assert "newer version" in notice


def test_a_fifo_a_device_and_an_outsized_file_are_refused_by_name(newest):
    paths = [newest.add_skill(name) for name in ("fifo", "device", "outsized")]
    pi = newest.start()
    for path in paths:
        ask(newest, pi, f"/skill:{path.parent.name}")
        path.unlink()
    os.mkfifo(paths[0])
    paths[1].symlink_to("/dev/zero")
    paths[2].write_bytes(b"x" * (2**20 + 1))
    through_compaction(newest, pi, "Work.")
    (notice,) = pi.notices()
    assert notice.count("is not a regular file") == 2
    assert f"{paths[2]} is larger than the limit of 1 MB" in notice
