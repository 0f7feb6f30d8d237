"""Compact again and again in the real Pi while killing the sidecar, and check every request."""

import argparse
import os
import random
import signal
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from . import toolchain
from .model import Answer
from .sandbox import OVERFLOW, Sandbox, last_rule, last_word, step

SKILLS = ("alpha", "beta")
KILL_CHANCE, FREEZE_SHARE = 0.3, 0.03
# A kill lands within this time of an answer: in the tool call, the compaction or the next request.
KILL_DELAY_SECONDS = 0.06


class Result(NamedTuple):
    compactions: int
    requests: int
    kills: int
    blind: int
    doubled: int
    unasked: int


def soak(compactions: int, seed: int, pi_version: str) -> Result:
    chance, kills = random.Random(seed), []
    with Sandbox(pi_version) as sandbox:
        for name in SKILLS:
            sandbox.add_skill(name)
        model, pi = sandbox.model, sandbox.start()

        def kill(pid: int, how: signal.Signals) -> None:
            with suppress(ProcessLookupError):
                os.kill(pid, how)
                kills.append(pid)

        def endangered(answer: Answer) -> Answer:
            delay = chance.uniform(0, KILL_DELAY_SECONDS)
            how = signal.SIGSTOP if chance.random() < FREEZE_SHARE else signal.SIGKILL

            def aim() -> None:
                for pid in pi.sidecars():
                    threading.Timer(delay, kill, (pid, how)).start()

            answer.meanwhile = aim if chance.random() < KILL_CHANCE else None
            return answer

        for name in SKILLS:
            model.will_say(Answer())
            pi.prompt(f"/skill:{name}")
        done = 0
        while done < compactions:
            ending = chance.choice(
                [
                    [last_word(full=True)],
                    [step(full=True), last_word(full=pi_version == toolchain.OLDEST_PI)],
                    [step(), Answer(error=OVERFLOW), last_word()],
                ]
            )
            model.will_say(*map(endangered, [step(), *ending]))
            start = len(pi.events)
            pi.prompt("Carry on.")
            done += sum(e["type"] == "compaction_end" and "result" in e for e in pi.events[start:])
        model.will_say(Answer())
        pi.prompt("And the last one.")
        copies = [
            [request.conversation.count(last_rule(name)) for name in SKILLS]
            for request in model.requests[1:]
        ]
        blind, doubled = sum(min(c) < 1 for c in copies), sum(max(c) > 1 for c in copies)
        return Result(done, len(model.requests), len(kills), blind, doubled, model.surprises)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--compactions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pi", default=toolchain.NEWEST_PI, help="Pi's version")
    options = parser.parse_args()
    toolchain.build_sidecar_environment()
    result = soak(options.compactions, options.seed, options.pi)
    print(", ".join(f"{value} {name}" for name, value in result._asdict().items()))
    sys.exit(bool(result.blind or result.doubled or result.unasked))
