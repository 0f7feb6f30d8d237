"""Run random sessions in the real Pi while killing the sidecar, and compare each with bare Pi."""

import argparse
import os
import random
import signal
import sys
import threading
from collections import Counter
from contextlib import suppress
from itertools import cycle

from . import toolchain
from .comparison import differences
from .filters import FILTERS, Filter
from .journey import LARGE, SMALL, Journey, Scale
from .sandbox import Sandbox

KILL_CHANCE, FREEZE_SHARE = 0.2, 0.02
# A kill lands within this time of an answer: in the tool call, the compaction or the next request.
KILL_DELAY_SECONDS = 0.06
# Pi's own work for each turn grows with the session.
COMPACTIONS_IN_A_SESSION = 40
FAULTS = ("blind", "doubled", "unasked", "differences", "leaks")


def soak(compactions: int, seed: int, pi_version: str) -> Counter[str]:
    result: Counter[str] = Counter()
    is_newest = pi_version != toolchain.OLDEST_PI
    usable = [each for each in FILTERS.values() if is_newest or not each.needs_the_newest_pi]
    filters = cycle([None, *usable, None])
    scales = cycle([LARGE, SMALL, LARGE])
    while (left := compactions - result["compactions"]) > 0:
        seed_of_session = seed * 1_000 + result["sessions"]
        length = min(left, COMPACTIONS_IN_A_SESSION)
        result.update(_session(length, seed_of_session, pi_version, next(filters), next(scales)))
    return result


def _session(
    compactions: int, seed: int, pi_version: str, beside: Filter | None, scale: Scale
) -> dict[str, int]:
    chance, kills = random.Random(seed), []
    with Sandbox(pi_version) as bare, Sandbox(pi_version) as ours:
        Journey(bare, seed, False, "openai-completions", beside, scale).run(compactions)
        journey = Journey(ours, seed, True, "openai-completions", beside, scale)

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


if __name__ == "__main__":
    main()
