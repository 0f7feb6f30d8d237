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

from . import growth, toolchain
from .day import compare_days
from .history import SHAPES, write_session
from .model import Answer
from .rpc import peak_megabytes, resident_megabytes
from .sandbox import Sandbox, last_rule
from .small_windows import compare_windows

REGISTERED_SKILLS = 20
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
        print(f"  sidecar memory {self.sidecar_megabytes:.1f} MB", flush=True)

    def resume(self, megabytes: int = 40) -> None:
        for shape in SHAPES:
            self._resume(shape, megabytes, max(2, self.pairs * 20 // megabytes))

    def _resume(self, shape: str, megabytes: int, pairs: int) -> None:
        recorded, path = self.history(shape, megabytes), self.sandbox.root / "resumed.jsonl"
        peaks: list[float] = []

        def again() -> float:
            self.sandbox.model.will_say(Answer())
            started = time.perf_counter()
            pi = self.sandbox.start("--session", str(path))
            pi.prompt("Next?")
            peaks.extend(map(peak_megabytes, pi.sidecars()))
            self.sandbox.running.pop().stop()
            return self.sandbox.model.requests[-1].received - started

        def first() -> float:
            shutil.copy(recorded, path)
            return again()

        title = f"resume {megabytes} MB of {shape}"
        self.compare(f"{title}, first", first, pairs)
        self.compare(f"{title}, again", again, pairs)
        print(f"  sidecar's peak {max(peaks):.1f} MB", flush=True)

    def audit(self) -> None:
        session = self.history("reads", 200)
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

    def per_turn(self, calls: int) -> float:
        """`read` is Pi's quickest tool, so our share of a turn is at its largest."""
        model, pi = self.sandbox.model, self.sandbox.start()
        ours = self.sandbox.extensions == [toolchain.SHIM]
        if ours:
            pi.slash("/sr")
        model.will_say(*[Answer("", [("read", {"path": "notes.txt"})])] * calls, Answer())
        pi.prompt("/skill:playbook-0")
        if ours:
            self.sidecar_megabytes = resident_megabytes(*pi.sidecars())
        self.sandbox.running.pop().stop()
        return (model.requests[-1].received - model.requests[0].received) / calls

    def history(self, shape: str, megabytes: int) -> Path:
        path = self.sandbox.root / "history.jsonl"
        write_session(path, self.sandbox.project, self.skills[0], shape, megabytes)
        return path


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
    low, _, high = statistics.quantiles(ratios, n=4, method="inclusive")
    print(
        f"{title:<38}{without:9.1f} ms{with_ours:9.1f} ms  {with_ours / without:.2f}x"
        f"  (the middle half of {len(pairs)} pairs: {low:.2f}-{high:.2f})",
        flush=True,
    )


def main() -> None:
    measures: dict[str, Callable[[Bench], None]] = {
        "audit": Bench.audit,  # First: a child's peak memory starts from its parent's size.
        "day": lambda _: compare_days(),
        "small": lambda _: compare_windows(),
        "prompt": Bench.one_prompt,
        "turns": Bench.turns,
        "file": lambda _: growth.session_file(),
        "skills": lambda _: growth.many_skills(),
        "references": lambda _: growth.many_references(),
        "documents": lambda _: growth.many_documents(),
        "resume": Bench.resume,
        "tenfold": lambda bench: bench.resume(400),
    }
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(measures)}; default all")
    parser.add_argument("--pairs", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"unknown measure: {', '.join(unknown)}")
    print(f"{f'Pi {toolchain.NEWEST_PI}, medians':<38}{'baseline':>12}{'with ours':>12}")
    for name in options.measures or measures:
        with Sandbox() as sandbox:
            measures[name](Bench(sandbox, max(2, options.pairs)))


if __name__ == "__main__":
    main()
