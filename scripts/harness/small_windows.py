"""What a local server must evaluate in one long run on a small window (docs/performance.md)."""

import json
import random
import sys
from typing import Literal, NamedTuple

from .model import Answer, Request
from .sandbox import Sandbox, last_rule, rules

Arm = Literal["bare Pi", "bare Pi, same values", "with ours"]
ARMS: tuple[Arm, ...] = ("bare Pi", "bare Pi, same values", "with ours")
# By window, the most that we may evaluate for an answer, as a share of bare Pi's.
LIMITS = {24_576: None, 32_768: 0.35, 40_960: 0.35, 49_152: 1.0}
SKILLS = {"planning": 2_300, "testing": 1_700, "style": 1_000}
INSTALLED_SKILLS, CONTEXT_FILE_TOKENS = 15, 1_500
TOOL_CALLS, RESULT_TOKENS = 90, (200, 1_600)
SUMMARY = " The work has gone as planned, and these files were changed." * 60


class Run(NamedTuple):
    answers: int
    compactions: int
    evaluated: int
    # Of the requests since the skills were loaded, the share that held all three.
    held: float

    @property
    def per_answer(self) -> float:
        return self.evaluated / self.answers


def play(window: int, arm: Arm) -> Run:
    with Sandbox() as box:
        # As Pi's llama.cpp provider declares it.
        box.longest_answer = window
        box.use_pis_defaults(window)
        if arm != "with ours":
            box.extensions = []
        if arm == "bare Pi, same values":
            box.set_the_fitted_values(window)
        model = box.model
        model.adds_to_summary = lambda _: SUMMARY
        refusal = f"the request exceeds the available context size ({window} tokens)"
        model.refuses = lambda request: refusal if request.tokens > window else None
        model.will_say(*(Answer("", [("read", {"path": path})]) for path in _files(box)), Answer())
        box.start().prompt("Do the job.")

        later = model.requests[len(SKILLS) :]
        held = sum(all(last_rule(name) in r.conversation for name in SKILLS) for r in later)
        return Run(
            answers=len(model.requests) - len(model.cut_off),
            compactions=box.compactions(),
            evaluated=_evaluated([*model.requests, *model.summary_requests]),
            held=held / len(later),
        )


def _files(box: Sandbox) -> list[str]:
    """Writes the project. Returns what the model is to read, beginning with its skills."""
    (box.project / "AGENTS.md").write_text(rules("the project", CONTEXT_FILE_TOKENS))
    for number in range(INSTALLED_SKILLS - len(SKILLS)):
        box.add_skill(f"unused-{number}")
    paths = [box.add_skill(name, rules(name, tokens)) for name, tokens in SKILLS.items()]
    chance = random.Random(1)
    for number in range(TOOL_CALLS - len(SKILLS)):
        paths.append(box.project / f"source-{number}.c")
        paths[-1].write_text(rules(f"source {number}", chance.randint(*RESULT_TOKENS)))
    return list(map(str, paths))


def _evaluated(requests: list[Request]) -> int:
    """The server has one prompt cache, so it reads whatever the last request did not start with."""
    tokens = 0
    previous: Request | None = None
    for request in sorted(requests, key=lambda request: request.received):
        same = request.messages_shared_with(previous)
        tokens += len(json.dumps(request.messages[same:])) // 4 if same else request.tokens
        previous = request
    return tokens


def compare_windows() -> None:
    misses = []
    for window, limit in LIMITS.items():
        runs = bare, same_values, ours = [play(window, arm) for arm in ARMS]
        print(f"a window of {window:,}: answers, compactions, evaluated for each, skills held")
        for arm, run in zip(ARMS, runs, strict=True):
            figures = f"{run.answers:6}{run.compactions:6}{run.per_answer:10,.0f}{run.held:8.0%}"
            print(f"  {arm:<24}{figures}")
        ratios = [ours.per_answer / other.per_answer for other in (bare, same_values)]
        print(f"  {ratios[0]:.2f}x of bare Pi, {ratios[1]:.2f}x with the same values", flush=True)
        if limit and (ratios[0] > limit or ours.held < 1):
            misses.append(f"{window:,}")
    if misses:
        sys.exit(f"A skill was missing, or too much was evaluated, at {', '.join(misses)}.")
