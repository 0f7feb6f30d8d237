"""A scripted working day in the real Pi, and its bill beside bare Pi's (docs/performance.md)."""

import json
import re
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from .model import Answer, Request
from .sandbox import Sandbox, last_rule, rules

WINDOW, TURN_TOKENS, TURNS_IN_A_JOB, PROMPTS_IN_A_JOB = 200_000, 5_000, 24, 3
# In units of one uncached input token.
CACHED, NEWLY_CACHED, SUMMARY_OUTPUT = 0.1, 1.25, 5_000
SUMMARY = " The work has gone as planned, and these files were changed." * 70
STANDING = {"house-style": 1_200, "safe-commands": 500}
JOBS = [
    {"brainstorming": 2_600, "writing-plans": 1_700},
    {"test-driven-development": 2_500, "subagent-driven-development": 7_000},
    {"systematic-debugging": 2_400, "reading-logs": 700},
    {"database-migrations": 3_800},
    {"requesting-review": 800, "receiving-review": 1_600},
    {"writing-docs": 5_200, "diagrams": 1_100},
    {"release-notes": 900, "finishing-a-branch": 1_800},
]
SIZES = STANDING | {name: size for job in JOBS for name, size in job.items()}


class Day(NamedTuple):
    bill: float
    summariser_input: int
    summaries: int
    requests: int
    restored_tokens: int
    finished_tokens: int
    lacking: int


def live_a_day(with_extension: bool) -> Day:
    with Sandbox() as box:
        box.extensions = box.extensions if with_extension else []
        box.use_pis_defaults(WINDOW)
        paths = {name: box.add_skill(name, rules(name, size)) for name, size in SIZES.items()}
        (box.project / "output.log").write_text(rules("output", TURN_TOKENS))
        model, pi = box.model, box.start()
        over: list[str] = []
        # For each request, the skills that it needs and those whose job is over.
        truth: list[tuple[list[str], list[str]]] = []
        model.adds_to_summary = lambda request: SUMMARY + request.verdicts(*over)
        needed: list[str] = []

        def will_read(path: object | None) -> None:
            truth.append((list(needed), list(over)))
            model.will_say(Answer("", [("read", {"path": str(path)})]) if path else Answer())

        for number, job in enumerate(JOBS):
            for name in [*(STANDING if number == 0 else ()), *job]:
                will_read(paths[name])
                needed.append(name)
            for part in range(PROMPTS_IN_A_JOB):
                for _ in range(TURNS_IN_A_JOB // PROMPTS_IN_A_JOB):
                    will_read("output.log")
                will_read(None)
                pi.prompt(f"Job {number + 1}, part {part + 1}.")
            over += job
            needed[:] = STANDING
        return _account(model.requests, model.summary_requests, truth)


def _account(
    requests: list[Request], summaries: list[Request], truth: list[tuple[list[str], list[str]]]
) -> Day:
    bill = restored = finished = lacking = 0.0
    previous: Request | None = None
    for request, (needed, over) in zip(requests, truth, strict=True):
        sizes = [len(json.dumps(message)) / 4 for message in request.messages]
        same = takewhile(bool, map(eq, request.messages, previous.messages if previous else []))
        cached = sum(sizes[: len(list(same))])
        bill += CACHED * cached + NEWLY_CACHED * (sum(sizes) - cached)
        text = request.conversation
        lacking += sum(last_rule(name) not in text for name in needed)
        if previous and request.summary != previous.summary:
            names = re.findall(r'<skill name="(.+?)"', text)
            restored += sum(SIZES[name] for name in names)
            finished += sum(SIZES[name] for name in names if name in over)
        previous = request
    read = sum(request.tokens for request in summaries)
    bill += read + SUMMARY_OUTPUT * len(summaries)
    return Day(bill, read, len(summaries), len(requests), *map(int, (restored, finished, lacking)))


def compare_days() -> None:
    bare, ours = live_a_day(with_extension=False), live_a_day(with_extension=True)
    print(f"{'a working day':<38}{'bare Pi':>12}{'with ours':>12}")
    for name, theirs, mine in zip(Day._fields, bare, ours, strict=True):
        ratio = f"  {mine / theirs:.3f}x" if name in ("bill", "summariser_input") else ""
        print(f"  {name.replace('_', ' '):<36}{theirs:12,.0f}{mine:12,.0f}{ratio}")
    print(
        f"  restored tokens of finished skills: {ours.finished_tokens / ours.restored_tokens:.0%}"
    )
