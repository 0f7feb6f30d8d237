"""Run one task in bare Pi and with the extension, over seeded windows, densities and sizes."""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

from . import toolchain
from .model import Answer, Request
from .sandbox import OVERFLOW, Sandbox, last_rule, rules

WINDOWS = (16_384, 24_576, 32_768, 49_152, 65_536, 128_000, 200_000)
# Pi's `read` stops at 50 KB, and the setting maxTokens at about 128 KB.
MAX_TURN_BYTES, MAX_SKILL_BYTES, MAX_TURNS = 48_000, 120_000, 60
LINES = ("unfinished", "cut", "compactions", "left out")


class Case(NamedTuple):
    """Sizes are in the provider's tokens."""

    seed: int
    window: int
    reserve: int
    keep: int
    bytes_per_token: float
    skill: int
    turn: int
    answers: list[int]

    def __str__(self) -> str:
        sizes = (f"{name} {getattr(self, name)}" for name in self._fields[:-1])
        return ", ".join(sizes)


class Run(NamedTuple):
    finished: bool
    compactions: int
    # Each request that was answered, with the number of its turn.
    requests: list[tuple[int, Request]]
    cut_turns: list[int]


def case_of(seed: int) -> Case:
    chance = random.Random(seed)
    window, density = chance.choice(WINDOWS), round(chance.uniform(1.5, 4.5), 1)
    # Pi's defaults do not fit in the smallest windows, which reserve a quarter instead.
    reserve, keep = (16_384, 20_000) if window >= 32_768 else (window // 4, window * 3 // 16)
    skill = int(min(window * chance.uniform(0.01, 0.25), MAX_SKILL_BYTES / density))
    turn = int(min(window * chance.uniform(0.02, 0.08), MAX_TURN_BYTES / density))
    turns = min(MAX_TURNS, 2 * window // turn)
    answers = [int(window * chance.choice([0.002] * 5 + [0.03])) for _ in range(turns)]
    return Case(seed, window, reserve, keep, density, skill, turn, answers)


def play(case: Case, with_extension: bool, pi_version: str) -> Run:
    with Sandbox(pi_version) as box:
        box.extensions = box.extensions if with_extension else []
        box.offer_models(scripted=case.window)
        box.configure({"reserveTokens": case.reserve, "keepRecentTokens": case.keep}, enabled=True)
        box.add_skill("alpha", _text("alpha", case.skill, case))
        (box.project / "log").write_text(_text("log", case.turn, case))
        model, turn = box.model, 0
        requests: list[tuple[int, Request]] = []

        def work(request: Request) -> Answer:
            """A turn whose answer is cut off has not been taken."""
            nonlocal turn
            requests.append((turn, request))
            is_last = turn >= len(case.answers) - 1
            text = _text("answer", case.answers[turn], case)
            answer = Answer(text, [] if is_last else [("read", {"path": "log"})])
            turn += model.tokens_in(answer) <= request.max_tokens
            return answer

        model.bytes_per_token, model.improvise = case.bytes_per_token, work
        model.refuses = lambda request: OVERFLOW if request.tokens > case.window else None
        box.start().prompt("/skill:alpha")
        compactions = sum(entry["type"] == "compaction" for entry in box.entries())
        cut = [number for number, request in requests if request in model.cut_off]
        return Run(turn == len(case.answers), compactions, requests, cut)


def broken_lines(case: Case, pi_version: str = toolchain.NEWEST_PI) -> dict[str, str]:
    """Which of LINES do not hold, each with its figures."""
    bare, ours = play(case, False, pi_version), play(case, True, pi_version)
    broken = {}
    if bare.finished and not ours.finished:
        broken["unfinished"] = f"stopped at turn {ours.requests[-1][0]} of {len(case.answers)}"
    bares_room = {turn: request.max_tokens for turn, request in bare.requests}
    for turn in ours.cut_turns:
        if case.answers[turn] < bares_room.get(turn, 0) / 2:
            broken["cut"] = f"{case.answers[turn]} tokens, where bare Pi left {bares_room[turn]}"
    # A run that bare Pi gave up early has no count to compare with.
    if bare.finished and ours.compactions > 2 * bare.compactions + 2:
        broken["compactions"] = f"{ours.compactions}, against {bare.compactions}"
    for _, stretch in groupby((request for _, request in ours.requests), lambda r: r.summary):
        requests = list(stretch)
        room = case.window - case.reserve - requests[0].tokens
        is_missing = any(last_rule("alpha") not in request.conversation for request in requests)
        if is_missing and case.skill < room / 4:
            broken["left out"] = f"the room was {room}"
    return broken


def _text(name: str, tokens: int, case: Case) -> str:
    return rules(name, int(tokens * case.bytes_per_token / 4))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/sweep", description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    parser.add_argument("--pi", default=toolchain.NEWEST_PI, help="Pi's version")
    options = parser.parse_args()
    toolchain.build_sidecar_environment()
    cases = [case_of(options.seed + number) for number in range(options.cases)]
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda case: broken_lines(case, options.pi), cases)
        for case, broken in zip(cases, results, strict=True):
            counts.update(broken.keys())
            if broken:
                print(f"{case}: {broken}", flush=True)
    print(f"{len(cases)} cases;", ", ".join(f"{counts[line]} {line}" for line in LINES))
    sys.exit(bool(counts))


if __name__ == "__main__":
    main()
