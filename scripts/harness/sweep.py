"""Run one task in bare Pi and with the extension, over seeded windows, servers and sizes."""

import argparse
import random
import struct
import sys
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

from skill_reinject.core.budget.sharing import PIS_ANSWER_MARGIN

from . import jobs, toolchain
from .model import Answer, Request
from .sandbox import FITTED, OVERFLOW, Sandbox, last_rule, rules
from .small_windows import Arm

WINDOWS = (16_384, 24_576, 32_768, 49_152, 65_536, 128_000, 200_000)
# Pi's `read` stops at 50 KB, and the setting maxTokens at about 128 KB.
MAX_TURN_BYTES, MAX_SKILL_BYTES, MAX_TURNS = 48_000, 120_000, 60
# Of the small windows. In the others, the user has set the two values.
FITTED_SHARE = 2 / 3
LINES = ("unfinished", "cut", "compactions", "left out")
STOPPED = "stopped by us"
TWISTS = ("", "", "replayed reasoning", "dropped reasoning", "images", "no usage", "CJK")


class Case(NamedTuple):
    """Sizes are in the provider's tokens."""

    seed: int
    window: int
    reserve: int
    keep: int
    # The extension is to fit those two values, and only bare Pi has them in its settings.
    is_fitted: bool
    bytes_per_token: float
    skill: int
    turn: int
    twist: str
    # Of each answer's hidden reasoning, or of each image.
    unseen: int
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
    # Pi's defaults do not fit in the smallest windows, where a user would reserve a quarter.
    reserve, keep = (16_384, 20_000) if window >= 32_768 else (window // 4, window * 3 // 16)
    skill = int(min(window * chance.uniform(0.01, 0.25), MAX_SKILL_BYTES / density))
    turn = int(min(window * chance.uniform(0.02, 0.08), MAX_TURN_BYTES / density))
    turns = min(MAX_TURNS, 2 * window // turn)
    answers = [int(window * chance.choice([0.002] * 5 + [0.03])) for _ in range(turns)]
    twist, unseen = chance.choice(TWISTS), int(window * chance.uniform(0.005, 0.04))
    is_fitted = window < 64_000 and chance.random() < FITTED_SHARE
    if is_fitted:
        reserve, keep = FITTED[window]
    sizes = density, skill, turn, twist, unseen, answers
    return Case(seed, window, reserve, keep, is_fitted, *sizes)


def play(case: Case, arm: Arm, pi_version: str) -> Run:
    with Sandbox(pi_version) as box:
        box.extensions = box.extensions if arm == "with ours" else []
        box.offer_models(scripted=case.window)
        box.configure({"reserveTokens": case.reserve, "keepRecentTokens": case.keep}, enabled=True)
        if case.is_fitted and arm != "bare Pi, same values":
            box.change_pis_settings(compaction={})
        box.add_skill("alpha", _skill(case))
        (box.project / "shot.png").write_bytes(_one_pixel())
        (box.project / "log").write_text(_text("log", case.turn, case))
        model, turn = box.model, 0
        requests: list[tuple[int, Request]] = []

        def work(request: Request) -> Answer:
            """A turn whose answer is cut off has not been taken."""
            nonlocal turn
            requests.append((turn, request))
            is_last = turn >= len(case.answers) - 1
            text = _text("answer", case.answers[turn], case)
            path = "shot.png" if case.twist == "images" and turn % 2 else "log"
            answer = Answer(text, [] if is_last else [("read", {"path": path})])
            turn += model.tokens_in(answer) <= request.max_tokens
            return answer

        model.bytes_per_token, model.improvise = case.bytes_per_token, work
        model.image_tokens = case.unseen
        model.reasoning_tokens = case.unseen * ("reasoning" in case.twist)
        model.replays_reasoning = case.twist == "replayed reasoning"
        model.reports_usage = case.twist != "no usage"
        model.refuses = lambda request: OVERFLOW if request.tokens > case.window else None
        box.start().prompt("/skill:alpha")
        compactions = box.compactions()
        cut = [number for number, request in requests if request in model.cut_off]
        return Run(turn == len(case.answers), compactions, requests, cut)


def judge(case: Case, pi_version: str) -> tuple[dict[str, str], bool]:
    """The broken lines, and whether bare Pi's own cap on the answer falls to nothing."""
    bare, ours = play(case, "bare Pi, same values", pi_version), play(case, "with ours", pi_version)
    broken = broken_lines(case, bare, ours)
    # Whether a run is finished is compared with what the user had before.
    if (
        not ours.finished
        and (play(case, "bare Pi", pi_version) if case.is_fitted else bare).finished
    ):
        broken["unfinished"] = f"stopped at turn {ours.requests[-1][0]} of {len(case.answers)}"
    has_no_cap_left = any(request.max_tokens <= 1 for _, request in bare.requests)
    return broken, has_no_cap_left or case.reserve <= PIS_ANSWER_MARGIN


def broken_lines(case: Case, bare: Run, ours: Run) -> dict[str, str]:
    """Which of LINES do not hold, each with its figures."""
    broken = {}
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


def _one_pixel() -> bytes:
    """A PNG file. Its size does not matter, since the server says what an image counts."""
    header = struct.pack(">IIB4x", 1, 1, 8)
    file = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(bytes(2)), b"IEND"):
        file += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return file


def _skill(case: Case) -> str:
    if case.twist != "CJK":
        return _text("alpha", case.skill, case)
    # Each character takes three bytes.
    characters = [
        chr(0x4E00 + n * 37 % 9_000) for n in range(int(case.skill * case.bytes_per_token / 3))
    ]
    return "\n".join("".join(characters[n : n + 100]) for n in range(0, len(characters), 100))


def _text(name: str, tokens: int, case: Case) -> str:
    return rules(name, int(tokens * case.bytes_per_token / 4))


def _play_jobs(seeds: range, pi_version: str) -> bool:
    """Returns whether we stopped a job that bare Pi finishes."""

    def outcome(job: jobs.Job) -> tuple[bool, bool]:
        return jobs.is_finished(job, False, pi_version), jobs.is_finished(job, True, pi_version)

    chosen = list(map(jobs.job_of, seeds))
    counts: Counter[tuple[str, str]] = Counter()
    with ThreadPoolExecutor(2) as pool:
        for job, (bare, ours) in zip(chosen, pool.map(outcome, chosen), strict=True):
            figures = {"jobs": 1, "bare Pi finishes": bare, "we finish": ours, STOPPED: bare > ours}
            counts.update({(job.kind, name): int(count) for name, count in figures.items()})
            if bare and not ours:
                print(f"FAIL: {job}", flush=True)
    for kind in jobs.KINDS:
        print(
            f"{kind}:", ", ".join(f"{n} {name}" for (of, name), n in counts.items() if of == kind)
        )
    return any(counts[kind, STOPPED] for kind in jobs.KINDS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/sweep", description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    parser.add_argument("--pi", default=toolchain.NEWEST_PI, help="Pi's version")
    options = parser.parse_args()
    cases = [case_of(options.seed + number) for number in range(options.cases)]
    failed: Counter[str] = Counter()
    apart: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda case: judge(case, options.pi), cases)
        for case, (broken, has_no_cap) in zip(cases, results, strict=True):
            (apart if has_no_cap else failed).update(["cases", *broken])
            if broken:
                verdict = "apart" if has_no_cap and list(broken) == ["cut"] else "FAIL"
                print(f"{verdict}: {case}: {broken}", flush=True)
    for title, counts in (("", failed), (" in which bare Pi's cap falls to nothing", apart)):
        print(f"{counts['cases']} cases{title}:", ", ".join(f"{counts[n]} {n}" for n in LINES))
    print(f"{sum(case.is_fitted for case in cases)} cases have fitted values")
    stopped = _play_jobs(range(options.seed, options.seed + options.jobs), options.pi)
    sys.exit(stopped or any(failed[line] or (apart[line] and line != "cut") for line in LINES))


if __name__ == "__main__":
    main()
