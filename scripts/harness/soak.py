"""Run random sessions in the real Pi while killing the sidecar, and compare each with bare Pi."""

import argparse
import os
import random
import signal
import sys
import threading
from collections import Counter
from contextlib import suppress

from . import toolchain
from .comparison import differences
from .journey import FILTERS, Journey
from .sandbox import Sandbox

KILL_CHANCE, FREEZE_SHARE = 0.2, 0.02
# A kill lands within this time of an answer: in the tool call, the compaction or the next request.
KILL_DELAY_SECONDS = 0.06
# Pi's own work for each turn grows with the session.
COMPACTIONS_IN_A_SESSION = 100
FAULTS = ("blind", "doubled", "unasked", "differences", "leaks")


def soak(compactions: int, seed: int, pi_version: str) -> Counter[str]:
    result: Counter[str] = Counter()
    while (left := compactions - result["compactions"]) > 0:
        seed_of_session = seed * 1_000 + result["sessions"]
        result.update(_session(min(left, COMPACTIONS_IN_A_SESSION), seed_of_session, pi_version))
    return result


def _session(compactions: int, seed: int, pi_version: str) -> dict[str, int]:
    chance, kills = random.Random(seed), []
    # Every other session has a filter of one kind or the other.
    masks_in = [None, *FILTERS][(0, 1, 0, 2)[seed % 4]]
    with Sandbox(pi_version) as bare, Sandbox(pi_version) as ours:
        Journey(bare, seed, False, "openai-completions", masks_in).run(compactions)
        journey = Journey(ours, seed, True, "openai-completions", masks_in)

        def kill(pid: int, how: signal.Signals) -> None:
            with suppress(ProcessLookupError):
                os.kill(pid, how)
                kills.append(pid)

        def maybe_kill() -> None:
            if chance.random() < KILL_CHANCE:
                how = signal.SIGSTOP if chance.random() < FREEZE_SHARE else signal.SIGKILL
                for pid in journey.pi.sidecars():
                    threading.Timer(chance.uniform(0, KILL_DELAY_SECONDS), kill, (pid, how)).start()

        journey.meanwhile = maybe_kill
        journey.run(compactions)
        found = differences(bare, ours, journey.may_lose_cache)
        for difference in found[:3]:
            print(f"session {seed}: {difference}", file=sys.stderr)
        copies = journey.copies()
        return {
            "sessions": 1,
            "compactions": journey.compactions,
            "requests": len(ours.model.requests),
            "summaries": ours.model.summaries,
            "kills": len(kills),
            "blind": sum(min(counts) < 1 for counts in copies),
            "doubled": sum(max(counts) > 1 for counts in copies),
            "unasked": ours.model.surprises,
            "differences": len(found),
            "leaks": journey.leaks(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--compactions", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pi", default=toolchain.NEWEST_PI, help="Pi's version")
    options = parser.parse_args()
    toolchain.build_sidecar_environment()
    result = soak(options.compactions, options.seed, options.pi)
    print(", ".join(f"{value} {name}" for name, value in result.items()))
    sys.exit(any(result[fault] for fault in FAULTS))
