"""How the session's file and the sidecar's work grow with what is tracked."""

import json
from dataclasses import replace

from .model import Answer
from .rpc import RpcPi, cpu_seconds
from .sandbox import FULL, Sandbox, last_rule, last_word, rules, step

COMPACTIONS, CALLS = 100, 200
ANSWER_TOKENS = 1_500


def session_file() -> None:
    bare, ours = (_file_bytes(with_extension) / 1e6 for with_extension in (False, True))
    title = f"session file, {COMPACTIONS} compactions"
    print(f"{title:<38}{bare:9.2f} MB{ours:9.2f} MB  {ours / bare:.2f}x", flush=True)


def _file_bytes(with_extension: bool) -> int:
    with Sandbox() as box:
        box.extensions = box.extensions if with_extension else []
        box.offer_models(scripted=128_000)
        box.configure({"reserveTokens": 128_000 - FULL + 1_000}, enabled=True, retireFinished="off")
        names = [f"skill-{number}" for number in range(8)]
        reads = [("read", {"path": str(box.add_skill(n, rules(n, 2_500)))}) for n in names]
        box.model.will_say(Answer("", reads), Answer())
        pi, text = box.start(), rules("answer", ANSWER_TOKENS)
        pi.prompt("Read your skills.")
        for _ in range(COMPACTIONS):
            box.model.will_say(replace(step(), text=text), replace(last_word(full=True), text=text))
            pi.prompt("Go on.")
        _check_restored(box, names if with_extension else [])
        return box.session_files()[0].stat().st_size


def many_documents() -> None:
    few, many = (_our_bytes(count) / 1e3 for count in (150, 450))
    title = "our entries, 150 and 450 documents"
    print(f"{title:<38}{few:9.0f} KB{many:9.0f} KB  {many / few:.2f}x", flush=True)


def _our_bytes(documents: int) -> int:
    """The model writes ten checklists between two compactions."""
    with Sandbox() as box:
        pi = box.start()
        for first in range(0, documents, 10):
            for name in (f"list-{number}" for number in range(first, first + 10)):
                file = {"path": f"{name}.md", "content": f"- [ ] One step.\n{last_rule(name)}"}
                box.model.will_say(Answer("", [("write", file)]))
            box.model.will_say(step(), last_word(full=True))
            pi.prompt("Go on.")
        box.model.will_say(Answer())
        pi.prompt("That is all.")
        _check_restored(box, [name])
        return sum(len(json.dumps(entry)) for entry in box.entries() if "customType" in entry)


def many_skills() -> None:
    few, many = (_with_restored_skills(count) for count in (30, 300))
    _print_cpu("CPU a call, 30 and 300 restored skills", few, many)


def _with_restored_skills(count: int) -> float:
    with Sandbox() as box:
        box.offer_models(scripted=1_000_000)
        box.configure(enabled=True, maxTokens=400_000)
        names = [f"skill-{number}" for number in range(count)]
        reads = [("read", {"path": str(box.add_skill(n, rules(n, 200)))}) for n in names]
        box.model.will_say(Answer("", reads), step(), last_word())
        pi = box.start()
        pi.prompt("Read your skills.")
        pi.ask("compact")
        seconds = _cpu_for_a_call(box, pi)
        _check_restored(box, names)
        return seconds


def many_references() -> None:
    none, many = (_with_named_files(count) for count in (0, 1_500))
    _print_cpu("CPU a call, 0 and 1,500 named files", none, many)


def _with_named_files(count: int) -> float:
    with Sandbox() as box:
        lines = "\n".join(f"See rules/rule-{number}.md." for number in range(count))
        folder = box.add_skill("alpha", lines).parent / "rules"
        folder.mkdir()
        for number in range(count):
            (folder / f"rule-{number}.md").write_text(f"Rule {number}.")
        box.model.will_say(Answer())
        pi = box.start()
        pi.prompt("/skill:alpha")
        return _cpu_for_a_call(box, pi)


def _cpu_for_a_call(box: Sandbox, pi: RpcPi) -> float:
    """The first prompt only warms the sidecar."""
    seconds = []
    for calls in (3, CALLS):
        box.model.will_say(*[Answer("", [("bash", {"command": "echo ok"})])] * calls, Answer())
        pi.prompt("Go on.")
        seconds.append(cpu_seconds(*pi.sidecars()))
    return (seconds[1] - seconds[0]) / CALLS


def _check_restored(box: Sandbox, names: list[str]) -> None:
    request = box.model.requests[-1]
    if not (request.summary and all(last_rule(name) in request.conversation for name in names)):
        raise SystemExit("the skills were not restored, so the figure is void")


def _print_cpu(title: str, base: float, grown: float) -> None:
    print(f"{title:<38}{base * 1e3:9.2f} ms{grown * 1e3:9.2f} ms  {grown / base:.2f}x", flush=True)
