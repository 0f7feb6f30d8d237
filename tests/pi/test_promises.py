"""The second promise: the same as bare Pi, but for the skills."""

import json

import pytest

from harness import toolchain
from harness.comparison import differences
from harness.journey import Journey
from harness.model import Answer
from harness.sandbox import LONG_TEXT, OVERFLOW, last_word, rules, step
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    load_beside,
    must_alternate,
    stored,
    through_compaction,
)


@pytest.mark.parametrize(
    ("box", "seed", "api"),
    [
        (toolchain.NEWEST_PI, 0, "openai-completions"),
        (toolchain.NEWEST_PI, 1, "anthropic-messages"),
        (toolchain.NEWEST_PI, 2, "openai-responses"),
        (toolchain.OLDEST_PI, 3, "anthropic-messages"),
    ],
    indirect=["box"],
)
def test_a_random_session(box, bare, seed, api):
    Journey(bare, seed, False, api).run(compactions=12)
    journey = Journey(box, seed, True, api)
    journey.run(compactions=12)
    assert differences(bare, box, journey.may_lose_cache) == []
    assert {count for counts in journey.copies() for count in counts} == {1}
    assert any(request.summary and not copies(request, "alpha") for request in bare.model.requests)


@ONLY_NEWEST
def test_the_comparison_notices_a_turn_of_our_own(box, bare):
    for sandbox in (bare, box):
        sandbox.configure(enabled=True, guard=False)
        sandbox.add_skill("alpha")
        request = through_compaction(sandbox, sandbox.start(), "/skill:alpha")
    assert "Skills restored: alpha." in request.texts[-2]
    message, roles = differences(bare, box)
    assert "a message of ours" in message
    assert "has the roles" in roles


@pytest.mark.parametrize(("window", "turns", "size"), [(128_000, 45, 6_500), (32_768, 30, 1_500)])
def test_one_long_run_with_pis_defaults_makes_one_summary_for_each_compaction(
    newest, window, turns, size
):
    newest.use_pis_defaults(window)
    newest.add_skill("alpha", rules("alpha", 600))
    (newest.project / "log").write_text(rules("log", size))
    newest.model.refuses = lambda request: OVERFLOW if request.tokens > window else None
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", *[call("read", path="log")] * turns, Answer())
    assert_promise(newest, alpha=1)
    assert newest.model.summaries == len(stored(newest, "report")) > 1
    assert not newest.model.refused


@ONLY_NEWEST
def test_a_server_that_takes_less_than_is_declared_answers_every_prompt(box):
    box.use_pis_defaults(128_000)
    box.model.refuses = lambda request: OVERFLOW if request.tokens > 32_000 else None
    box.add_skill("large", rules("large", 9_000))
    box.add_skill("alpha")
    pi = box.start()
    for prompt in ["/skill:large", "/skill:alpha", *["Go on."] * 20]:
        ask(box, pi, prompt, Answer(LONG_TEXT * 3))
    assert len(box.model.refused) > 1
    assert_promise(box, alpha=1, large=0)
    assert "\n".join(pi.notices()).count("contextWindow in models.json") == 1
    assert "\n".join(pi.notices()).count("No room for large") == 1


def test_an_extension_with_a_low_threshold_is_not_made_to_loop(box):
    load_beside(box, "early-compaction")
    box.add_skill("alpha", rules("alpha", 14_000))
    box.model.improvise = lambda _: step() if len(box.model.requests) < 9 else Answer("The end.")
    pi = box.start()
    pi.post("prompt", message="/skill:alpha")
    pi.first(lambda event: event["type"] == "agent_end" and "The end." in str(event))
    assert len(stored(box, "report")) == 2
    assert "\n".join(pi.notices()).count("below Pi's own threshold") == 1


def test_copilot_is_told_that_the_request_after_a_compaction_is_the_agents(newest):
    models = json.loads((newest.agent / "models.json").read_text())
    models["providers"] = {"github-copilot": models["providers"]["sandbox"]}
    (newest.agent / "models.json").write_text(json.dumps(models))
    newest.add_skill("alpha")
    pi = newest.start("--model", "github-copilot/scripted")
    ask(newest, pi, "/skill:alpha", step(), step(full=True), Answer())
    assert_promise(newest, alpha=1)
    assert [r.headers["x-initiator"] for r in newest.model.requests] == ["user", "agent", "agent"]


def test_a_second_read_leaves_a_guard_copy_where_it_is(newest):
    load_beside(newest, "quiet-compaction")
    path = newest.add_skill("alpha")
    answers = step(), step(full=True), call("read", path=str(path)), Answer()
    assert copies(ask(newest, newest.start(), "/skill:alpha", *answers), "alpha") == 2
    assert_promise(newest)


@ONLY_NEWEST
def test_a_pin_between_runs_goes_in_the_next_prompt_and_stays_there_after_resume(box):
    box.model.refuses = must_alternate
    box.add_skill("alpha")
    pi = box.start()
    before = through_compaction(box, pi, "Work.")
    pi.slash("/sr pin alpha")
    request = ask(box, pi, "Use it.")
    assert request.extends(before)
    assert request.parts[-1][-1] == "Use it."
    assert "Skills pinned by the user: alpha." in request.texts[-1]
    pi.stop()
    assert ask(box, box.start("--continue"), "More.").extends(request)


def test_with_the_sidecar_down_a_stored_restore_is_no_turn_and_is_not_summarised(box, bare):
    for sandbox in (bare, box):
        sandbox.add_skill("alpha")
        pi = sandbox.start()
        through_compaction(sandbox, pi, "/skill:alpha")
        pi.stop()
        sandbox.env["PI_SKILL_REINJECT_PYTHON"] = str(sandbox.root / "absent")
        through_compaction(sandbox, sandbox.start("--continue"), "More.")
    assert differences(bare, box) == []
    assert [copies(request, "alpha") for request in box.model.requests] == [1, 1, 1, 1, 1, 0]


@ONLY_NEWEST
def test_a_session_of_format_1_passes_a_strict_server(box):
    box.model.refuses = must_alternate
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    pi.stop()
    (file,) = box.session_files()
    entries = list(map(json.loads, file.read_text().splitlines()))
    (restore,) = [entry for entry in entries if entry.get("customType") == "skill-reinject:restore"]
    data = restore.pop("data")
    (part,), (text,) = data["parts"], [entry["data"]["text"] for entry in stored(box, "text")]
    texts = [data["leadIn"], part["opening"] + text + part["closing"]]
    content = [{"type": "text", "text": text} for text in texts]
    block = {
        "name": "alpha",
        "trackedAs": [part["key"]],
        "body": [text[:48], len(text), part["digest"]],
        "repeat": False,
    }
    details = {"v": 1, "window": data["leastWindow"], "blocks": [block], "omitted": []}
    restore |= {"type": "custom_message", "content": content, "details": details, "display": True}
    file.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    ask(box, box.start("--continue"), "More.")
    assert_promise(box, alpha=1)
    assert (len(stored(box, "restore")), box.model.refused) == (1, [])


def test_a_preparation_of_an_unknown_shape_is_left_alone_and_logged(newest):
    log = newest.root / "cache" / "pi-skill-reinject" / "sidecar.log"
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(toolchain.python())
    newest.env["XDG_CACHE_HOME"] = str(newest.root / "cache")
    load_beside(newest, "frozen-preparation")
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    ask(newest, pi, "More.", step(), last_word(full=True))
    assert copies(ask(newest, pi, "And then?"), "alpha") == 1
    assert len(stored(newest, "report")) == 2
    assert "unknown shape" in log.read_text()


@pytest.mark.parametrize("order", ["before", "after"])
def test_a_restore_that_is_taken_out_of_the_payload_is_reported_once(box, order):
    load_beside(box, "own-payload", order)
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    through_compaction(box, pi, "More.")
    assert_promise(box, alpha=0)
    (warning,) = pi.notices()
    assert "The model did not get alpha" in warning
    assert "not delivered" in pi.slash("/sr list")
    pi.wait_for_footer("skills on·1 (1 lost)")


@pytest.mark.parametrize(("window", "count"), [(59_000, 1), (14_000, 0)])
def test_with_the_sidecar_down_a_restore_is_sent_to_any_model_that_it_fits(newest, window, count):
    newest.add_skill("alpha", rules("alpha", 3_000))
    pi = newest.start()
    before = through_compaction(newest, pi, "/skill:alpha")
    pi.stop()
    newest.offer_models(scripted=window)
    newest.configure({"enabled": False}, enabled=True)
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(newest.root / "absent")
    request = ask(newest, newest.start("--continue"), "More.")
    assert (copies(request, "alpha"), request.extends(before)) == (count, bool(count))
