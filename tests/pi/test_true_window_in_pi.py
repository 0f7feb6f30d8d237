"""A local server has a smaller window than the 128,000 tokens that Pi assumes."""

import json

import pytest

from harness.model import Answer
from harness.sandbox import last_rule, rules
from support import ONLY_NEWEST, ask, assert_promise, call, cli


def undeclared(box):
    box.serve_locally(32_768, declared=128_000)
    box.add_skill("alpha", rules("alpha", 2_000))
    (box.project / "log").write_text(rules("the log", 1_500))


def work(box, pi, prompt, reads):
    return ask(box, pi, prompt, *[call("read", path="log")] * reads, Answer())


def window_of(pi):
    return pi.ask("get_state")["model"]["contextWindow"]


def test_one_refusal_gives_the_window_and_nothing_is_written(box):
    undeclared(box)
    files = {path: path.read_text() for path in (box.settings, box.agent / "models.json")}
    pi = box.start()
    work(box, pi, "/skill:alpha", 25)
    for _ in range(8):
        work(box, pi, "Go on.", 2)
    assert_promise(box, alpha=1)
    assert (len(box.model.refused), window_of(pi)) == (1, 32_768)
    assert sum("contextWindow" in notice for notice in pi.notices()) == 1
    assert {path: path.read_text() for path in files} == files
    assert sum(entry["type"] == "model_change" for entry in box.entries()) == 1


@pytest.mark.parametrize(
    ("move", "window"),
    [("off", 128_000), ("select", 128_000), ("resume", 128_000), ("new", 32_768)],
)
def test_what_ends_the_learnt_window(box, move, window):
    undeclared(box)
    pi = box.start()
    work(box, pi, "/skill:alpha", 22)
    assert window_of(pi) == 32_768
    if move == "off":
        pi.slash("/sr off")
        pi.slash("/sr on")
    elif move == "select":
        pi.ask("set_model", provider="sandbox", modelId="scripted")
    elif move == "resume":
        box.running.pop().stop()
        pi = box.start("--continue")
    else:
        pi.ask("new_session")
    ask(box, pi, "Next.")
    assert window_of(pi) == window


def drop_past(box, window):
    """Reports no more than the window, as Ollama does."""
    box.model.refuses = lambda _: None
    box.model.improvise = lambda request: Answer(
        "",
        call("read", path="log").calls if len(box.model.requests) < 45 else [],
        reported_tokens=min(request.tokens, window),
    )


@pytest.mark.parametrize("is_free", [True, False])
def test_a_server_that_drops_gives_the_window_unless_the_model_has_a_price(box, is_free):
    undeclared(box)
    box.is_free = is_free
    box.offer_models(scripted=128_000)
    drop_past(box, 32_000)
    pi = box.start()
    pi.prompt("/skill:alpha")
    assert len(box.model.requests) == 45, "the run was stopped"
    assert window_of(pi) == (32_000 if is_free else 128_000)
    assert sum("OLLAMA_CONTEXT_LENGTH" in notice for notice in pi.notices()) == 1
    assert "warn  server:" in pi.slash("/sr doctor")


@ONLY_NEWEST
def test_a_context_that_no_summary_could_hold_does_not_jam_the_session(box):
    undeclared(box)
    pi = box.start()
    for _ in range(12):
        ask(box, pi, "Write.", Answer("Some work. " * 2_000, reported_tokens=30_000))
        box.model.refuses = lambda _: None
    drop_past(box, 32_000)
    pi.prompt("/skill:alpha")
    assert box.model.failed_summaries
    assert last_rule("alpha") in box.model.requests[-1].conversation
    assert [request for request in box.model.cut_off if not request.asks_for_a_summary] == []


def test_the_audit_finds_a_server_that_drops_messages_in_bare_pi(newest):
    undeclared(newest)
    newest.extensions = []
    drop_past(newest, 4_096)
    newest.start().prompt("/skill:alpha")
    report = json.loads(cli(newest, "audit", "--json", *newest.session_files()).stdout)
    assert report["dropping_servers"] == {"sandbox/scripted": 4_096}
    assert not any("Do not bother" in note for note in report["notes"])


@ONLY_NEWEST
def test_every_request_after_a_compaction_starts_with_the_same_skills(box):
    undeclared(box)
    beta = box.add_skill("beta", rules("beta", 1_000))
    pi = box.start()
    ask(box, pi, "/skill:alpha", call("read", path=str(beta)), Answer())
    for name in ("alpha", "beta", "alpha"):
        ask(box, pi, "Look.", call("bash", command=f"ls {box.agent}/skills/{name}"), Answer())
        work(box, pi, "Go on.", 20)
    (shared,) = {request.parts[1][0] for request in box.model.requests if request.summary}
    assert box.compactions() > 3
    assert last_rule("alpha") in shared
    assert last_rule("beta") in shared
