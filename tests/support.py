"""Steps and checks that the tests in the real Pi share."""

import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from harness import toolchain
from harness.model import Answer
from harness.sandbox import last_rule, last_word, step
from skill_reinject.core.restoring.prompt_text import FIRST_LINE

COMPANIONS = Path(__file__).parent / "companions"
# For a test with `box` that the oldest Pi cannot run, or in which it would only repeat the newest.
ONLY_NEWEST = pytest.mark.parametrize("box", [toolchain.NEWEST_PI], indirect=True)


def load_beside(box, companion, order="before"):
    path = COMPANIONS / f"{companion}.ts"
    box.extensions = [path, *box.extensions] if order == "before" else [*box.extensions, path]


def call(tool, **arguments):
    return Answer("", [(tool, arguments)])


def ask(box, pi, prompt, *answers):
    box.model.will_say(*(answers or [Answer()]))
    pi.prompt(prompt)
    return box.model.requests[-1]


def through_compaction(box, pi, prompt, *first_answers):
    """Run a prompt that ends in a compaction, then another; return the last request."""
    ask(box, pi, prompt, *first_answers, step(), last_word(full=True))
    return ask(box, pi, "And then?")


def copies(request, name):
    return request.conversation.count(last_rule(name))


def assert_promise(box, **expected):
    """After a compaction, every request has these copies, was asked for and extends the last."""
    requests = [request for request in box.model.requests if request.summary]
    assert requests, "no request followed a compaction"
    for name, count in expected.items():
        assert [copies(request, name) for request in requests] == [count] * len(requests), name
    assert (box.model.surprises, list(box.model.script)) == (0, [])
    assert not [r for r in box.model.summary_requests if FIRST_LINE in r.conversation]
    for earlier, later in pairwise(requests):
        assert later.summary != earlier.summary or later.extends(earlier)
    assert not [e for pi in box.running for e in pi.events if e["type"] == "extension_error"]


def must_alternate(request):
    """A strict server's rule."""
    pairs = set(pairwise(request.roles))
    return "roles must alternate" if pairs & {("tool", "user"), ("user", "user")} else None


def stored(box, kind):
    return [entry for entry in box.entries() if entry.get("customType") == f"skill-reinject:{kind}"]


def branches(box):
    return [entry["data"]["snapshot"]["deliveryBranch"] for entry in stored(box, "report")]


def cli(box, *words, python=sys.executable):
    return box.execute(cli_command(box, *words, python=python))


def cli_command(box, *words, python=sys.executable):
    """The checkout's command, with that sandbox's Pi on PATH."""
    pi_folder = toolchain.pi(box.pi_version).parent
    environment = [f"PYTHONPATH={toolchain.PACKAGE.parent}", f"PATH={box.env['PATH']}:{pi_folder}"]
    command = [python, "-m", "skill_reinject", *map(str, words)]
    return ["env", "COLUMNS=120", *environment, *command]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def copy_of_checkout(target):
    """What a clone needs in order to run and to be built."""
    for folder in ("extension_shim", "extensions", "sidecar"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(toolchain.ROOT / folder, target / folder, ignore=ignore)
    for file in ("package.json", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(toolchain.ROOT / file, target)
    return target


def with_empty_cache(box, uv=True):
    """Package indexes are configured in the real home folder, so installers get that one."""
    box.env |= {
        "XDG_CACHE_HOME": str(box.root / "cache"),
        "PI_CODING_AGENT_DIR": str(box.agent),
        "HOME": str(Path.home()),
    }
    tools = box.root / "bin"
    tools.mkdir()
    (tools / "node").symlink_to(toolchain.node())
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    if uv:
        (tools / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    for name in ("env", "sh", "bash", "git", "npm"):
        (tools / name).symlink_to(shutil.which(name))
    box.env["PATH"] = str(tools)
    return box.root / "cache" / "pi-skill-reinject"
