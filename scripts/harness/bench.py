"""Measure the extension against Pi with an empty extension, in interleaved runs."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import toolchain
from .day import compare_days
from .history import write_session
from .model import Answer
from .rpc import resident_megabytes
from .sandbox import Sandbox, last_rule

REGISTERED_SKILLS = 20
SESSION_ENTRIES = 20_000
BARE_PASS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


class Bench:
    def __init__(self, sandbox: Sandbox, pairs: int) -> None:
        self.sandbox = sandbox
        self.pairs = pairs
        self.empty = sandbox.root / "empty.ts"
        self.empty.write_text("export default function () {}\n")
        self.sidecar_megabytes = 0.0
        sandbox.configure(compaction={"keepRecentTokens": 8_000}, enabled=True)
        rules = "Keep to the checklist, one item at a time.\n" * 200
        self.skills = [sandbox.add_skill(f"playbook-{n}", rules) for n in range(REGISTERED_SKILLS)]
        (sandbox.project / "notes.txt").write_text("A line of notes about the project.\n" * 20)

    def one_prompt(self) -> None:
        self.compare("pi -p, one prompt", lambda: self.answer("--no-session", "/skill:playbook-0"))

    def turns(self) -> None:
        # The difference is under a millisecond, so it takes more pairs to rise above the noise.
        self.compare("per turn, 150 tool calls", lambda: self.per_turn(150), self.pairs * 3)
        self.show_memory()

    def resume(self, scale: int = 1) -> None:
        entries, session = SESSION_ENTRIES * scale, self.history(scale)
        size = f"{session.stat().st_size / 1e6:.0f} MB, {entries:,} entries"

        def fresh_copy() -> list[str]:
            return ["--session", str(shutil.copy(session, self.sandbox.root / "resumed.jsonl"))]

        # On shared cores, two runs of 20 pairs can differ by 0.1, which is most of the limit.
        pairs = max(2, self.pairs * 5 // scale**2)
        self.compare(f"resume, {size}", lambda: self.answer(*fresh_copy(), "Next?"), pairs)
        few = max(2, self.pairs // scale // 4)
        self.compare("  per turn after it", lambda: self.per_turn(150 // scale, *fresh_copy()), few)
        self.show_memory()

    def tenfold(self) -> None:
        self.compare("per turn, 1,500 tool calls", lambda: self.per_turn(1_500), 2)
        self.show_memory()
        self.resume(scale=10)

    def audit(self) -> None:
        session = self.history(5)
        commands = [["-c", BARE_PASS], ["-m", "skill_reinject", "audit", "--json"]]
        runs = [[_timed([sys.executable, *c, str(session)]) for c in commands] for _ in range(5)]
        title = f"audit, {session.stat().st_size / 1e6:.0f} MB, against json.loads"
        _print_row(title, [(bare[0], ours[0]) for bare, ours in runs])
        print(f"  peak memory {max(ours[1] for _, ours in runs):.0f} MB")

    def compare(self, title: str, measure: Callable[[], float], pairs: int = 0) -> None:
        """The first pair only warms the caches. The order alternates, to cancel any drift."""
        results = []
        for number in range((pairs or self.pairs) + 1):
            seconds = {}
            for extension in [self.empty, toolchain.SHIM][:: 1 if number % 2 else -1]:
                self.sandbox.extensions = [extension]
                self.sandbox.model.requests.clear()
                seconds[extension] = measure()
                held = last_rule("playbook-0") in self.sandbox.model.requests[-1].conversation
                if extension == toolchain.SHIM and not held:
                    sys.exit(f"{title}: the skill was not in the request, so the figure is void")
            results.append((seconds[self.empty], seconds[toolchain.SHIM]))
        _print_row(title, results[1:])

    def answer(self, *flags: str) -> float:
        self.sandbox.model.will_say(Answer())
        started = time.perf_counter()
        self.sandbox.run("-p", *flags).check_returncode()
        return time.perf_counter() - started

    def per_turn(self, calls: int, *flags: str) -> float:
        """`read` is Pi's quickest tool, so our share of a turn is at its largest."""
        model, pi = self.sandbox.model, self.sandbox.start(*flags)
        ours = self.sandbox.extensions == [toolchain.SHIM]
        if ours:
            pi.slash("/sr")
        model.will_say(*[Answer("", [("read", {"path": "notes.txt"})])] * calls, Answer())
        pi.prompt("Carry on." if flags else "/skill:playbook-0")
        if ours:
            self.sidecar_megabytes = resident_megabytes(*pi.sidecars())
        self.sandbox.running.pop().stop()
        return (model.requests[-1].received - model.requests[0].received) / calls

    def history(self, scale: int) -> Path:
        path = self.sandbox.root / "history.jsonl"
        write_session(path, self.sandbox.project, self.skills[0], SESSION_ENTRIES * scale)
        return path

    def show_memory(self) -> None:
        print(f"  sidecar memory {self.sidecar_megabytes:.1f} MB", flush=True)


def _timed(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024 ** (1 + (sys.platform == "darwin"))


def _print_row(title: str, pairs: list[tuple[float, float]]) -> None:
    without, with_ours = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
    ratios = [ours / bare for bare, ours in pairs]
    low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
    print(
        f"{title:<38}{without:9.1f} ms{with_ours:9.1f} ms  {middle:.2f}x"
        f"  (quartiles {low:.2f}-{high:.2f}, {len(pairs)} pairs)",
        flush=True,
    )


def main() -> None:
    measures: dict[str, Callable[[Bench], None]] = {
        "audit": Bench.audit,  # First: a child's peak memory starts from its parent's size.
        "day": lambda _: compare_days(),
        "prompt": Bench.one_prompt,
        "turns": Bench.turns,
        "resume": Bench.resume,
        "tenfold": Bench.tenfold,
    }
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(measures)}; default all")
    parser.add_argument("--pairs", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"unknown measure: {', '.join(unknown)}")
    toolchain.build_sidecar_environment()
    print(f"{f'Pi {toolchain.NEWEST_PI}, medians':<38}{'baseline':>12}{'with ours':>12}")
    for name in options.measures or measures:
        with Sandbox() as sandbox:
            measures[name](Bench(sandbox, max(2, options.pairs)))


if __name__ == "__main__":
    main()
