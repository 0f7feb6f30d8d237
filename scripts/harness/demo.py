"""Show what a compaction does to a skill in the real Pi, without the extension and with it."""

import argparse
import subprocess
import sys
from pathlib import Path

from . import toolchain
from .model import Answer, Request
from .sandbox import FULL, LONG_TEXT, Sandbox, last_rule, last_word, step

SKILL = "release-notes"
RULES = "Write every release note in the past tense.\nNever mention an internal ticket number."
PROMPTS_BEFORE_COMPACTION = 2
GUIDE = f"""\
This is the real Pi with a scripted model, in a temporary home folder. Try, in order:

  /skill-reinject on
  /skill:{SKILL}
  any two prompts; Pi compacts after the first, and the model says if it has the skill

Ctrl+D leaves. Press Enter to start."""


def has_skill(request: Request) -> bool:
    return last_rule(SKILL) in request.conversation


def compare() -> int:
    print(f"Real Pi {toolchain.NEWEST_PI}. The model is scripted: no API key, and nothing is sent.")
    print(f"You type /skill:{SKILL}, the context fills up, Pi compacts, and you ask again.")
    present = []
    for enabled in (False, True):
        with Sandbox() as sandbox:
            sandbox.add_skill(SKILL, RULES)
            sandbox.configure(enabled=enabled)
            sandbox.model.will_say(step(), last_word(full=True), Answer())
            pi = sandbox.start()
            pi.prompt(f"/skill:{SKILL} Draft the notes for 2.0.")
            pi.prompt("Now add a note about the new export.")
            request = sandbox.model.requests[-1]
            present.append(has_skill(request))
            print(f"\nExtension {'ON' if enabled else 'OFF'}. After the compaction, the model got:")
            _show(request, sandbox.home)
            print(f"  => the skill is {'PRESENT' if present[-1] else 'MISSING'}")
    return 0 if present == [False, True] else 1


def _show(request: Request, home: Path) -> None:
    for message, text in zip(request.messages, request.texts, strict=True):
        lines = [line for line in text.replace(str(home), "~").splitlines() if line]
        shown = lines if "<skill name=" in text else [" ".join(lines)]
        for number, line in enumerate(shown):
            role = "" if number else message["role"]
            print(f"  {role:<9} | {line if len(line) <= 84 else line[:81] + '...'}")


def explore() -> int:
    with Sandbox() as sandbox:
        sandbox.add_skill(SKILL, RULES)
        sandbox.configure(compaction={"keepRecentTokens": 300})

        def improvise(request: Request) -> Answer:
            verdict = "is" if has_skill(request) else "is NOT"
            text = f"Scripted model: the {SKILL} skill {verdict} in this request."
            if len(sandbox.model.requests) % PROMPTS_BEFORE_COMPACTION:
                return Answer(text)
            padding = LONG_TEXT[:1_300]
            return Answer(f"(Filling the context.) {padding}\n\n{text}", reported_tokens=FULL)

        sandbox.model.improvise = improvise
        input(GUIDE)
        return subprocess.run(sandbox.command(), cwd=sandbox.project, env=sandbox.env).returncode


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--interactive", action="store_true", help="open Pi's terminal UI")
    parser.add_argument("--picture", action="store_true", help="redraw the README's picture")
    options = parser.parse_args()
    if options.picture:
        toolchain.become("-m", "harness.picture")
    interactive = options.interactive
    if interactive and not sys.stdin.isatty():
        parser.error("--interactive needs a terminal")
    toolchain.pi()
    toolchain.build_sidecar_environment()
    sys.exit(explore() if interactive else compare())
