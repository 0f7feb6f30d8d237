"""Scripted working days in the real Pi, and their bills beside bare Pi's (docs/performance.md)."""

import json
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from .dialects import Json
from .model import Answer, Request
from .sandbox import Sandbox, last_rule, rules

WINDOW, TURN_TOKENS, TURNS_IN_A_JOB, PROMPTS_IN_A_JOB = 200_000, 5_000, 24, 3
# In units of one uncached input token.
CACHED, NEWLY_CACHED, SUMMARY_OUTPUT = 0.1, 1.25, 5_000
SUMMARY = " The work has gone as planned, and these files were changed." * 70
PLAN_TOKENS, LOG_ENTRY_TOKENS, README_TOKENS = 2_500, 100, 1_500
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
# These skills send the model to a file of this size.
REFERENCES = {"house-style": 600, "writing-plans": 900, "systematic-debugging": 1_500}
REFERENCES |= {"writing-docs": 2_000, "release-notes": 700}
SIZES = STANDING | {name: size for job in JOBS for name, size in job.items()}
_BLOCK = re.compile(r"<(skill|reference|file) name=.*?</\1>", re.DOTALL)


class Style(NamedTuple):
    is_one_run: bool = False
    gives_verdicts: bool = True
    # The model reads each needed text again when it finds it gone, as a capable one does.
    rereads: bool = False
    # Each job writes a plan, which it needs to its end, keeps a log, and edits the README.
    writes_documents: bool = False


DAYS = {
    "a day of prompts": Style(),
    "one unattended run": Style(is_one_run=True),
    "a day with no verdicts": Style(gives_verdicts=False),
    "a day of prompts, with rereading": Style(rereads=True),
    "a day of documents": Style(writes_documents=True),
    "a day of documents, with rereading": Style(rereads=True, writes_documents=True),
}


class Day(NamedTuple):
    bill: float
    summariser_input: int
    summaries: int
    requests: int
    restored_tokens: int
    lacking: int


def live_a_day(style: Style, with_extension: bool) -> Day:
    with Sandbox() as box:
        box.extensions = box.extensions if with_extension else []
        box.use_pis_defaults(WINDOW)
        files = {name: _write_skill(box, name) for name in SIZES}
        (box.project / "output.log").write_text(rules("output", TURN_TOKENS))
        (box.project / "README.md").write_text(f"# Changes\n{rules('readme', README_TOKENS)}")
        model, pi = box.model, box.start()
        needed: list[str] = []
        over: list[str] = []
        paths = {text: path for texts in files.values() for text, path in texts.items()}
        # For each step to come: its answer, the texts that it needs, and the finished skills.
        steps: deque[tuple[Answer, list[str], list[str]]] = deque()
        needs: list[list[str]] = []

        def summary(request: Request) -> str:
            finished = steps[0][2] if steps else over
            return SUMMARY + request.verdicts(*finished) * style.gives_verdicts

        def answer(request: Request) -> Answer:
            needs.append(steps[0][1])
            gone = [text for text in needs[-1] if not _holds(request, text)]
            if gone and style.rereads:
                return Answer("", [("read", {"path": str(paths[text])}) for text in gone])
            return steps.popleft()[0]

        def will_call(*calls: tuple[str, Json]) -> None:
            step = Answer("", list(calls)) if calls else Answer()
            steps.append((step, list(needed), list(over)))

        def will_read(path: object) -> None:
            will_call(("read", {"path": str(path)}))

        model.adds_to_summary, model.improvise = summary, answer
        for number, job in enumerate(JOBS):
            for name in [*(STANDING if number == 0 else ()), *job]:
                for text, path in files[name].items():
                    will_read(path)
                    needed.append(text)
            plan, log = f"plans/job-{number}.md", f"plans/job-{number}-progress.md"
            if style.writes_documents:
                will_call(_write(plan, PLAN_TOKENS))
                paths[plan] = Path(plan)
                needed.append(plan)
            for part in range(PROMPTS_IN_A_JOB):
                for _ in range(TURNS_IN_A_JOB // PROMPTS_IN_A_JOB):
                    will_read("output.log")
                if style.writes_documents:
                    will_call(_write(log, LOG_ENTRY_TOKENS * (part + 1)), _edit_readme(log))
                if not style.is_one_run:
                    will_call()
                    pi.prompt(f"Job {number + 1}, part {part + 1}.")
            over += [*job, plan, log]
            needed[:] = [text for name in STANDING for text in files[name]]
        if style.is_one_run:
            will_call()
            pi.prompt("Do all seven jobs.")
        return _account(model.requests, model.summary_requests, needs)


def _write(path: str, tokens: int) -> tuple[str, Json]:
    return "write", {"path": path, "content": f"{rules(path, tokens)}\n{last_rule(path)}"}


def _edit_readme(line: str) -> tuple[str, Json]:
    edit = {"oldText": "# Changes", "newText": f"# Changes\nSee {line}."}
    return "edit", {"path": "README.md", "edits": [edit]}


def _holds(request: Request, name: str) -> bool:
    """In a message's text, or in the call that wrote it."""
    return last_rule(name) in str(request.messages[1:])


def _write_skill(box: Sandbox, name: str) -> dict[str, Path]:
    """Its files, by the name in their last rule."""
    if name not in REFERENCES:
        return {name: box.add_skill(name, rules(name, SIZES[name]))}
    path = box.add_skill(name, f"{rules(name, SIZES[name])}\nFollow guide.md.")
    guide = f"the guide to {name}"
    path.with_name("guide.md").write_text(f"{rules(guide, REFERENCES[name])}\n{last_rule(guide)}")
    return {name: path, guide: path.with_name("guide.md")}


def _account(requests: list[Request], summaries: list[Request], needs: list[list[str]]) -> Day:
    bill = restored = lacking = 0.0
    previous: Request | None = None
    for request, needed in zip(requests, needs, strict=True):
        sizes = [len(json.dumps(message)) / 4 for message in request.messages]
        cached = sum(sizes[: request.messages_shared_with(previous)])
        bill += CACHED * cached + NEWLY_CACHED * (sum(sizes) - cached)
        lacking += sum(not _holds(request, name) for name in needed)
        if previous and request.summary != previous.summary:
            blocks = _BLOCK.finditer(request.conversation)
            restored += sum(len(block[0]) for block in blocks) / 4
        previous = request
    read = sum(request.tokens for request in summaries)
    bill += read + SUMMARY_OUTPUT * len(summaries)
    return Day(bill, read, len(summaries), len(requests), int(restored), int(lacking))


def compare_days() -> None:
    for title, style in DAYS.items():
        bare, ours = (live_a_day(style, with_extension) for with_extension in (False, True))
        print(f"{title:<38}{'bare Pi':>12}{'with ours':>12}")
        for name, theirs, mine in zip(Day._fields, bare, ours, strict=True):
            ratio = f"  {mine / theirs:.3f}x" if name in ("bill", "summariser_input") else ""
            print(f"  {name.replace('_', ' '):<36}{theirs:12,.0f}{mine:12,.0f}{ratio}", flush=True)
