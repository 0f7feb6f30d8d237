"""Jobs on a local model that our compaction values could stop, but must not.

Each job is played in bare Pi with its defaults, which is what the user had before, and with the
extension. A job returns whether it was finished.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

from . import uneven
from .model import Answer, Request
from .sandbox import Sandbox, llama_cpps_refusal, rules

WINDOWS = (24_576, 32_768, 32_768, 40_960, 49_152, 65_536, 65_536)
LARGE_WINDOW = 200_000
SKILLS = ("alpha", "beta", "gamma")
# Bare Pi reads each file once or twice. A model that has had this many turns is going in circles.
MOST_TURNS = 60


class Job(NamedTuple):
    seed: int
    kind: str
    window: int
    system_prompt: int
    skill: int
    # For a model that reads again: the share of the window that its files take together.
    files: float = 0.5


def job_of(seed: int) -> Job:
    chance = random.Random(seed)
    return Job(
        seed,
        kind=list(KINDS)[seed % len(KINDS)],
        window=chance.choice(WINDOWS),
        system_prompt=chance.choice([0, 1_500, 1_500, 5_000]),
        skill=chance.randint(800, 3_000),
        files=round(chance.uniform(0.4, 0.68), 2),
    )


def is_finished(job: Job, with_extension: bool, pi_version: str) -> bool:
    with Sandbox(pi_version) as box:
        box.extensions = box.extensions if with_extension else []
        return play(job, box)


def play(job: Job, box: Sandbox) -> bool:
    box.serve_locally(job.window)
    (box.project / "AGENTS.md").write_text(rules("the project", job.system_prompt))
    box.model.adds_to_summary = lambda _: " The work goes on." * 130
    box.model.will_say(*(_read(box.add_skill(name, rules(name, job.skill))) for name in SKILLS))
    return KINDS[job.kind](box, job, random.Random(job.seed))


def _reads_what_it_needs(box: Sandbox, job: Job, chance: random.Random) -> bool:
    """The model needs several files at once, and reads again whichever its request lacks."""
    count = chance.randint(4, 9)
    size = int(job.window * job.files) // count
    names = [f"file-{number}" for number in range(count)]
    for name in names:
        (box.project / f"{name}.c").write_text(f"{rules(name, size)}\nEnd of {name}.")
    output = box.project / "out.c"

    def work(request: Request) -> Answer:
        if output.exists() or len(box.model.requests) > MOST_TURNS:
            return Answer()
        if missing := [name for name in names if f"End of {name}." not in request.conversation]:
            return _read(f"{missing[0]}.c")
        return _write("out.c", 300)

    box.model.improvise = work
    box.start().prompt("Change the files to match.")
    return output.exists()


def _has_a_summariser_that_thinks(box: Sandbox, job: Job, chance: random.Random) -> bool:
    """What the model writes reaches the summariser whole, and leaves it little room to think."""
    box.model.summary_thinking = chance.randint(2_000, 6_000)
    sizes = [chance.randint(600, 1_800) for _ in range(job.window // 1_000)]
    return _run(box, [_write(f"{number}.py", size) for number, size in enumerate(sizes)])


def _switches_to_a_smaller_model(box: Sandbox, job: Job, chance: random.Random) -> bool:
    """The first request to the smaller model comes with far more context than it can take."""
    window = job.window
    box.offer_models(scripted=LARGE_WINDOW, small=window)
    box.model.refuses = lambda _: None
    work, tokens = [], window * chance.uniform(1.0, 1.6)
    for number, size in enumerate(uneven.result_sizes(150, chance)):
        (box.project / f"{number}.c").write_text(rules(f"source {number}", size) or "ok")
        written = chance.randint(40, 400)
        work += [_read(f"{number}.c"), _write(f"{number}.py", written)]
        if (tokens := tokens - size - written) < 0:
            break
    _run(box, work)
    box.running[-1].ask("set_model", provider="sandbox", modelId="small")
    box.model.refuses = lambda request: llama_cpps_refusal(request, window)
    return _run(box, [_write(f"late-{number}.py", 200) for number in range(3)])


KINDS: dict[str, Callable[[Sandbox, Job, random.Random], bool]] = {
    "reads again": _reads_what_it_needs,
    "thinking summariser": _has_a_summariser_that_thinks,
    "smaller model": _switches_to_a_smaller_model,
}


def _run(box: Sandbox, steps: list[Answer]) -> bool:
    """Plays one run, in which a step whose answer is cut off has to be taken again."""
    left = [*steps, Answer()]

    def work(request: Request) -> Answer:
        fits = box.model.tokens_in(left[0]) <= request.max_tokens
        return left.pop(0) if fits else left[0]

    box.model.improvise = work
    (box.running[-1] if box.running else box.start()).prompt("Go on with the work.")
    return not left


def _read(path: object) -> Answer:
    return Answer("", [("read", {"path": str(path)})])


def _write(path: str, tokens: int) -> Answer:
    return Answer("", [("write", {"path": path, "content": rules(path, tokens)})])
