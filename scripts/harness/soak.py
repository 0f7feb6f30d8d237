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
from .obedient import ObedientModel
from .sandbox import Sandbox

KILL_CHANCE, FREEZE_SHARE = 0.2, 0.02
# A kill lands within this time of an answer: in the tool call, the compaction or the next request.
KILL_DELAY_SECONDS = 0.06
# Pi's own work for each turn grows with the session.
COMPACTIONS_IN_A_SESSION = 40
FAULTS = ("blind", "doubled", "unasked", "differences", "leaks", "loops")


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
        result.update(_obedient_run(seed_of_session, pi_version))
    return result


class Killer:
    """Now and then, it kills or freezes the sidecar of the sandbox's latest Pi."""

    def __init__(self, box: Sandbox, seed: int) -> None:
        self.kills: list[int] = []
        self._box = box
        self._chance = random.Random(seed)

    def maybe_kill(self) -> None:
        chance = self._chance
        if chance.random() < KILL_CHANCE:
            how = signal.SIGSTOP if chance.random() < FREEZE_SHARE else signal.SIGKILL
            for pid in self._box.running[-1].sidecars():
                delay = chance.uniform(0, KILL_DELAY_SECONDS)
                threading.Timer(delay, self._kill, (pid, how)).start()

    def _kill(self, pid: int, how: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, how)
            self.kills.append(pid)


def _obedient_run(seed: int, pi_version: str) -> dict[str, int]:
    """Its requests differ from bare Pi's by the reads, so only the compactions are compared."""
    with Sandbox(pi_version) as bare, Sandbox(pi_version) as box:
        theirs = ObedientModel(bare, seed).run(with_extension=False)
        model, killer = ObedientModel(box, seed), Killer(box, seed)
        model.meanwhile = killer.maybe_kill
        ours = model.run(with_extension=True)
        is_a_loop = ours.compactions > 2 * theirs.compactions + 2 or not ours.is_finished
        if is_a_loop:
            print(f"obedient run {seed}: {ours}, against {theirs}", file=sys.stderr)
        return {"orders obeyed": ours.obeyed, "kills": len(killer.kills), "loops": int(is_a_loop)}


def _session(
    compactions: int, seed: int, pi_version: str, beside: Filter | None, scale: Scale
) -> dict[str, int]:
    with Sandbox(pi_version) as bare, Sandbox(pi_version) as ours:
        Journey(bare, seed, False, "openai-completions", beside, scale).run(compactions)
        journey = Journey(ours, seed, True, "openai-completions", beside, scale)
        killer = Killer(ours, seed)
        journey.meanwhile = killer.maybe_kill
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
            "kills": len(killer.kills),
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
    result = soak(options.compactions, options.seed, options.pi)
    print(", ".join(f"{value} {name}" for name, value in result.items()))
    sys.exit(any(result[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()
