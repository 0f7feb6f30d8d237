"""What a local server must evaluate in a long session on a small window (docs/performance.md)."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from os.path import commonprefix
from typing import Literal, NamedTuple

from . import uneven
from .model import Answer, Request
from .sandbox import Sandbox, last_rule, rules

Arm = Literal["bare Pi", "bare Pi, same values", "with ours"]
ARMS: tuple[Arm, ...] = ("bare Pi", "bare Pi, same values", "with ours")
WINDOWS = (24_576, 32_768, 40_960, 49_152, 65_536)
# These two limits hold from this window up.
LEAST_WINDOW = 32_768
LEAST_HELD = 0.99
# Of bare Pi with the same values, on a server that keeps the conversation's cache.
MOST_EVALUATED = 1.15
# By window, the most that we may evaluate of bare Pi with its defaults, on a server with one cache.
LIMITS_AGAINST_DEFAULTS = {32_768: 0.35, 40_960: 0.35, 49_152: 1.0}

SKILLS = {"planning": 2_300, "testing": 1_700, "style": 1_000}
INSTALLED_SKILLS, CONTEXT_FILE_TOKENS = 15, 1_500
SESSIONS, RUNS, CALLS_IN_A_RUN = 3, 8, 25
# Most answers only announce a call, and a few write a file's worth.
ANSWER_TOKENS = [20] * 14 + [100] * 3 + [300] * 2 + [1_200]
SUMMARY = " The work has gone as planned, and these files were changed." * 60


class Totals(NamedTuple):
    answers: int
    compactions: int
    # Sessions that Pi could not take to their end.
    stalls: int
    # The requests since the skills were loaded, and those of them that held all three.
    requests: int
    held: int
    # The tokens that each kind of server evaluates.
    with_the_cache_kept: int
    with_one_cache: int

    @property
    def per_answer(self) -> tuple[float, float]:
        return self.with_the_cache_kept / self.answers, self.with_one_cache / self.answers


def play(window: int, arm: Arm, seed: int) -> Totals:
    with Sandbox() as box:
        box.serve_locally(window)
        if arm != "with ours":
            box.extensions = []
        if arm == "bare Pi, same values":
            box.set_the_fitted_values(window)
        model, runs = box.model, _runs(box, random.Random(seed))
        model.adds_to_summary = lambda _: SUMMARY
        pi, is_stalled = box.start(), False
        for number, answers in enumerate(runs):
            model.will_say(*answers)
            pi.prompt(f"Do part {number} of the job.")
            if is_stalled := bool(model.script):
                break

        later = model.requests[len(SKILLS) :]
        taken = sorted([*model.requests, *model.summary_requests], key=lambda r: r.received)
        return Totals(
            answers=len(model.requests) - len(model.cut_off),
            compactions=box.compactions(),
            stalls=is_stalled,
            requests=len(later),
            held=sum(all(last_rule(name) in r.conversation for name in SKILLS) for r in later),
            with_the_cache_kept=evaluated(taken, keeps_the_conversation=True),
            with_one_cache=evaluated(taken, keeps_the_conversation=False),
        )


def _runs(box: Sandbox, chance: random.Random) -> list[list[Answer]]:
    """Writes the project. Returns the answers of each run, and the first run loads the skills."""
    (box.project / "AGENTS.md").write_text(rules("the project", CONTEXT_FILE_TOKENS))
    for number in range(INSTALLED_SKILLS - len(SKILLS)):
        box.add_skill(f"unused-{number}")
    skills = [box.add_skill(name, rules(name, tokens)) for name, tokens in SKILLS.items()]
    runs = [[Answer("", [("read", {"path": str(path)})]) for path in skills]]
    for number, size in enumerate(uneven.result_sizes(RUNS * CALLS_IN_A_RUN, chance)):
        if number % CALLS_IN_A_RUN == 0:
            runs.append([])
        path = f"source-{number}.c"
        (box.project / path).write_text(rules(f"source {number}", size) or "ok")
        words = rules(f"answer {number}", chance.choice(ANSWER_TOKENS))
        runs[-1].append(Answer(words, [("read", {"path": path})]))
    return [[*answers, Answer()] for answers in runs]


def evaluated(requests: list[Request], keeps_the_conversation: bool) -> int:
    """Returns the tokens that a server reads, which are all that its cached prompt lacks.

    llama.cpp keeps the conversation in its cache while it serves a summary, and Ollama does not.
    """
    tokens, cached = 0, ""
    for request in requests:
        prompt = json.dumps(request.messages)
        shared = len(commonprefix([cached, prompt]))  # noqa: RUF071 - these are texts, not paths
        # A server renders the tools with the system prompt, so they are cached along with it.
        is_the_start_cached = shared >= len(json.dumps(request.messages[0]))
        tokens += (len(prompt) - shared) // 4 if is_the_start_cached else request.tokens
        if not (keeps_the_conversation and request.asks_for_a_summary):
            cached = prompt
    return tokens


def _totals(window: int, arm: Arm) -> Totals:
    with ThreadPoolExecutor(2) as pool:
        sessions = list(pool.map(lambda seed: play(window, arm, seed), range(SESSIONS)))
    return Totals(*map(sum, zip(*sessions, strict=True)))


def compare_windows() -> None:
    misses = []
    for window in WINDOWS:
        print(f"a window of {window:,}: answers, compactions, stalls, skills held, and then the")
        print(
            "tokens evaluated for an answer, with the conversation's cache kept and with one cache"
        )
        results = bare, same_values, ours = [_totals(window, arm) for arm in ARMS]
        for arm, run in zip(ARMS, results, strict=True):
            counts = (
                f"{run.answers:6}{run.compactions:6}{run.stalls:4}{run.held / run.requests:8.1%}"
            )
            print(f"  {arm:<24}{counts}{run.per_answer[0]:10,.0f}{run.per_answer[1]:10,.0f}")
        to_defaults, to_same_values = _ratios(ours, bare), _ratios(ours, same_values)
        print("  {:.2f}x and {:.2f}x of bare Pi".format(*to_defaults))
        print("  {:.2f}x and {:.2f}x with the same values".format(*to_same_values), flush=True)
        limits_held = [
            not ours.stalls,
            ours.held / ours.requests >= LEAST_HELD,
            to_same_values[0] <= MOST_EVALUATED,
            # A session that stalls has no figure to compare with.
            bare.stalls or to_defaults[1] <= LIMITS_AGAINST_DEFAULTS.get(window, float("inf")),
        ]
        if window >= LEAST_WINDOW and not all(limits_held):
            misses.append(f"{window:,}")
    if misses:
        sys.exit(f"A limit in CONTRIBUTING.md was missed at {', '.join(misses)}.")


def _ratios(ours: Totals, other: Totals) -> list[float]:
    return [mine / theirs for mine, theirs in zip(ours.per_answer, other.per_answer, strict=True)]
