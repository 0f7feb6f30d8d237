"""The first run, when the Python environment has to be built."""

import os
import signal
import socket
import sys

import pytest

from harness.model import Answer
from harness.rpc import eventually
from support import ask, assert_promise, copy_of_checkout, through_compaction, with_empty_cache


def replace_tool(box, name, script):
    tool = box.root / "bin" / name
    tool.unlink()
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)


def the_one_complaint(box):
    box.add_skill("alpha")
    pi = box.start()
    pi.wait_for_footer("skills unavailable")
    through_compaction(box, pi, "/skill:alpha")
    assert_promise(box, alpha=0)
    (notice,) = pi.notices()
    return notice


def test_with_pip_alone_from_a_checkout_that_it_never_writes_to(newest):
    cache = with_empty_cache(newest, uv=False)
    checkout = copy_of_checkout(newest.root / "check out")
    before = set(checkout.rglob("*"))
    for path in before:
        path.chmod(0o555)
    (newest.project / "venv.py").write_text("raise SystemExit('the project was imported')")
    newest.extensions = [checkout / "extension_shim" / "index.ts"]
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    assert_promise(newest, alpha=1)
    assert pi.footers[0] == "skills: setting up…"
    assert len(list(cache.glob("env-*"))) == 1
    assert all("__pycache__" in path.parts for path in set(checkout.rglob("*")) - before)


def test_sixteen_pis_at_once_share_one_build(newest):
    cache = with_empty_cache(newest)
    started = [newest.start() for _ in range(16)]
    for pi in started:
        pi.wait_for_footer("skills on·0")
    assert [pi.notices() for pi in started] == [[]] * 16
    assert len(list(cache.glob("env-*"))) == 1


def test_a_short_print_run_still_completes_the_build(newest):
    cache = with_empty_cache(newest)
    newest.model.will_say(Answer("Quick."))
    result = newest.run("-p", "Hello.")
    assert (result.stdout, result.stderr) == ("Quick.\n", "")
    assert eventually(lambda: [env for env in cache.glob("env-*") if "draft" not in env.name])


def test_an_interrupted_build_and_a_damaged_environment_are_repaired(newest):
    cache, builder = with_empty_cache(newest), newest.root / "builder"
    real_uv = os.readlink(newest.root / "bin" / "uv")
    replace_tool(newest, "uv", f"echo $PPID > {builder}; while kill -0 $PPID; do :; done")
    first = newest.start()
    pid = int(eventually(lambda: builder.exists() and builder.read_text()))
    first.process.kill()
    os.killpg(pid, signal.SIGKILL)
    assert list(cache.glob("env-draft-*"))
    replace_tool(newest, "uv", f'exec {real_uv} "$@"')
    assert "enabled: on" in newest.start().slash("/sr")
    (environment,) = cache.glob("env-*")
    next(environment.glob("lib/*/site-packages/pydantic_core")).rename(environment / "gone")
    assert "enabled: on" in newest.start().slash("/sr")


@pytest.mark.parametrize("uv", [True, False])
def test_no_python(newest, uv):
    with_empty_cache(newest, uv)
    newest.env["UV_PYTHON_DOWNLOADS"] = "never"
    (newest.root / "bin" / "python3").unlink()
    assert "no Python found; install Python 3.11 or later" in the_one_complaint(newest)


def test_too_old_a_python(newest):
    with_empty_cache(newest, uv=False)
    pretend = (
        "import runpy, sys; sys.version_info = (3, 9, 2); sys.version = '3.9.2';"
        "runpy.run_path(sys.argv[4], run_name='__main__')"
    )
    replace_tool(newest, "python3", f'exec {sys.executable} -c "{pretend}" "$@"')
    assert "is Python 3.9.2; install Python 3.11 or later" in the_one_complaint(newest)


@pytest.mark.parametrize("uv", [True, False])
def test_no_network(newest, uv):
    with_empty_cache(newest, uv)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        newest.env = {k: v for k, v in newest.env.items() if not k.startswith(("PIP_", "UV_"))}
        newest.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index}
        newest.env |= {"UV_NO_CONFIG": "1", "UV_DEFAULT_INDEX": index, "UV_HTTP_RETRIES": "0"}
        assert "connect to the network once" in the_one_complaint(newest)


def test_a_cache_that_cannot_be_written(newest):
    with_empty_cache(newest).parent.write_text("A file, which not even root can make a folder in.")
    assert "point XDG_CACHE_HOME at a writable folder" in the_one_complaint(newest)


def test_a_chosen_python_needs_no_cache(newest):
    with_empty_cache(newest).parent.write_text("")
    newest.env["PI_SKILL_REINJECT_PYTHON"] = sys.executable
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha")
    assert "alpha" in pi.slash("/sr list")


def test_uv_supplies_a_python_where_path_has_none(newest):
    with_empty_cache(newest)
    (newest.root / "bin" / "python3").unlink()
    # uv finds this one by its own means, as it would one that it had downloaded.
    newest.env |= {"VIRTUAL_ENV": sys.prefix, "UV_PYTHON_DOWNLOADS": "never"}
    assert "enabled: on" in newest.start().slash("/sr")


def test_pip_is_tried_where_uv_cannot_install(newest):
    with_empty_cache(newest)
    replace_tool(newest, "uv", "echo error: no such index; exit 2")
    assert "enabled: on" in newest.start().slash("/sr")
