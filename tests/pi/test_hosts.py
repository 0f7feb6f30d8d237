"""Pi on Bun, Pi inside another program, the oldest libraries, and an exported session."""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import toolchain
from harness.model import Answer
from harness.sandbox import LONG_TEXT, last_word, step
from support import COMPANIONS, ask, assert_promise, cli, through_compaction


@pytest.fixture
def bun(newest):
    newest.runtime = [str(toolchain.bun())]
    newest.add_skill("alpha")
    return newest


def test_on_bun_a_steer_a_deferral_and_a_command(bun):
    pi = bun.start()
    ask(bun, pi, "/skill:alpha", step(), step(full=True), Answer())
    through_compaction(bun, pi, "More.")
    assert_promise(bun, alpha=1)
    assert "in context" in pi.slash("/sr list")


def test_on_bun_print_mode_restores_and_exits(bun):
    bun.model.will_say(step(), last_word(full=True), Answer("Second."))
    assert bun.run("-p", "/skill:alpha").stdout.strip() == LONG_TEXT.strip()
    assert bun.run("-p", "--continue", "Go on.").stdout == "Second.\n"
    assert_promise(bun, alpha=1)


@pytest.mark.parametrize("starts", [True, False])
@pytest.mark.parametrize("where", ["folder", "memory", "overrides"])
def test_an_embedding_programs_settings_apply(box, where, starts):
    box.configure(enabled=where == "folder")
    box.add_skill("alpha")
    agent = shutil.move(box.agent, box.root / "its own agent")
    entry = toolchain.pi(box.pi_version).parents[1] / toolchain.PI_PACKAGE / "dist" / "index.js"
    box.model.will_say(step(), last_word(full=True), Answer())
    program = COMPANIONS / "embedder.ts"
    result = box.execute(["node", program, entry, toolchain.SHIM, agent, where, str(starts)])
    assert result.returncode == 0, result.stderr
    assert_promise(box, alpha=1)
    assert f"enabled: on ({'global' if where == 'folder' else 'host'})" in result.stderr


def test_the_oldest_libraries_that_are_allowed(newest):
    uv, folder = Path(sys.executable).with_name("uv"), newest.root / "oldest"
    python = folder / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    install = ["pip", "install", "-q", "--resolution", "lowest-direct", "--python", python]
    subprocess.run([uv, *install, "-r", toolchain.ROOT / "pyproject.toml"], check=True)
    assert list(folder.glob("lib/*/site-packages/pydantic-2.11.*"))
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(python)
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    assert_promise(newest, alpha=1)
    assert "Off for all sessions" in pi.slash("/sr global off")
    assert "ok    handshake" in cli(newest, "doctor", python=python).stdout
    assert "No request lacked" in cli(newest, "audit", python=python).stdout
    assert "--runs" in cli(newest, "experiment", "--help", python=python).stdout


def test_without_the_guard_an_exported_restore_is_text_and_not_a_list_of_parts(box):
    box.configure(enabled=True, guard=False)
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    page = Path(pi.ask("export_html", outputPath=str(box.root / "page.html"))["path"]).read_text()
    data = json.loads(base64.b64decode(re.search(r'id="session-data"[^>]*>(.*?)<', page)[1]))
    (restore,) = [entry for entry in data["entries"] if entry["type"] == "custom_message"]
    assert restore["content"].split("\n")[1] == "Skills restored: alpha."
