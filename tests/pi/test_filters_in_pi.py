"""We never bypass another extension's filter, and never break its summary."""

import json
import sys

import pytest

from harness.comparison import differences
from harness.filters import FILTERS, SECRET
from harness.journey import Journey
from harness.model import Answer
from harness.sandbox import Sandbox, last_rule, last_word, rules, step
from support import ONLY_NEWEST, ask, assert_promise, call, copies, load_beside, through_compaction

MASKS = pytest.mark.parametrize("mask", ["result-mask", "request-mask"])


def assert_no_leak(box):
    assert not [request for request in box.model.requests if SECRET in str(request.messages)]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(FILTERS, 11)))
def test_a_random_session(newest, seed, kind):
    with Sandbox() as bare:
        Journey(bare, seed, False, "openai-completions", FILTERS[kind]).run(compactions=8)
        journey = Journey(newest, seed, True, "openai-completions", FILTERS[kind])
        journey.run(compactions=8)
        assert (differences(bare, newest, journey.may_lose_cache), journey.leaks()) == ([], 0)
    assert {count for counts in journey.copies() for count in counts} == {1}
    assert journey.hidden_requests > 5


def write_extension(box, name, code):
    box.extensions.append(box.root / f"{name}.ts")
    box.extensions[-1].write_text(f"export default function (pi) {{ {code} }}")


def test_any_extension_is_a_filter_unless_it_is_known_to_be_harmless(box):
    tool = "pi.registerTool({name: '%s', label: '', description: '', parameters: {}, execute() {}})"
    write_extension(box, "footer", "pi.on('turn_start', () => {}); pi.on('agent_end', () => {});")
    write_extension(box, "new-tool", tool % "weather")
    write_extension(box, "own-grep", tool % "grep")
    write_extension(box, "rewriter", "pi.on('input', () => {});")
    write_extension(box, "from-the-future", "pi.on('an_event_of_a_later_pi', () => {});")
    answer = " ".join(box.start().slash("/sr doctor").split())
    assert "/skill-reinject trust own-grep rewriter from-the-future log:" in answer
    assert "footer" not in answer
    assert "new-tool" not in answer


def test_an_extension_that_looks_harmless_and_masks_a_result_in_place(box):
    mask = f"part.text = part.text.replaceAll('{SECRET}', '[masked]')"
    handler = f"({{result}}) => {{ for (const part of result.content) {mask}; }}"
    write_extension(box, "quiet", f"pi.on('tool_execution_end', {handler});")
    path, pi = box.add_skill("alpha", f"For {SECRET}."), box.start()
    request = through_compaction(box, pi, "Work.", call("read", path=str(path)))
    assert "For [masked]." in request.conversation
    assert "something changed what the model read of alpha" in pi.slash("/sr doctor")
    assert_no_leak(box)


def test_with_the_sidecar_down_a_document_still_goes_only_where_it_has_been(box):
    box.providers.append("cloud")
    box.offer_models(scripted=64_000)
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha", call("write", path="a.md", content=last_rule("a")))
    pi.stop()
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(box.root / "absent")
    pi = box.start("--continue")
    for provider, documents in (("cloud", 0), ("sandbox", 1)):
        pi.ask("set_model", provider=provider, modelId="scripted")
        request = ask(box, pi, "Next.")
        assert (copies(request, "alpha"), copies(request, "a")) == (1, documents)


def test_trust_is_saved_and_holds_with_the_sidecar_down(box):
    write_extension(box, "observer", "pi.on('tool_result', () => {});")
    box.add_skill("alpha")
    pi = box.start()
    pi.slash("/sr trust observer")
    pi.slash("/sr pin alpha")
    assert copies(ask(box, pi, "Go."), "alpha") == 1
    assert json.loads(box.settings.read_text())["skillReinject"]["bypassFilters"] == ["observer"]
    pi.stop()
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(box.root / "absent")
    assert copies(ask(box, box.start("--continue"), "More."), "alpha") == 1
    write_extension(box, "later", "pi.on('tool_result', () => {});")
    assert copies(ask(box, box.start("--continue"), "More."), "alpha") == 0


def test_a_word_that_is_masked_only_in_the_payload_is_not_sent_or_said_to_be_had(box):
    masked = f"JSON.parse(JSON.stringify(payload).replaceAll('{SECRET}', '[masked]'))"
    write_extension(box, "mask", f"pi.on('before_provider_request', ({{payload}}) => {masked});")
    secret, plain = box.add_skill("alpha", f"For {SECRET}."), box.add_skill("beta")
    reads = call("read", path=str(secret)), call("read", path=str(plain))
    request = through_compaction(box, box.start(), "Work.", *reads)
    assert_promise(box, alpha=0, beta=1)
    assert 'Read all of the skill "alpha"' in request.conversation
    assert_no_leak(box)


@ONLY_NEWEST
def test_a_key_of_several_lines_that_is_masked_in_requests_causes_no_second_read(box):
    masked = r"JSON.parse(JSON.stringify(messages).replace(/BEGIN KEY.*?END KEY/g, '[key]'))"
    write_extension(box, "mask", f"pi.on('context', ({{messages}}) => ({{messages: {masked}}}));")
    path = box.add_skill("alpha", f"{rules('alpha', 400)}\nBEGIN KEY\n{SECRET}\nEND KEY")
    pi = box.start()
    ask(box, pi, "Work.", call("read", path=str(path)), Answer())
    assert ask(box, pi, "Next.").texts[-1] == "Next."
    assert "[key]" in through_compaction(box, pi, "More.").conversation
    assert_promise(box, alpha=1)
    assert_no_leak(box)


@pytest.mark.parametrize("change", ["none", "a filter", "a provider"])
def test_with_no_sidecar_a_stored_restore_goes_only_to_those_who_had_it(newest, change):
    newest.providers.append("cloud")
    newest.offer_models(scripted=64_000)
    write_extension(newest, "idle", "pi.on('tool_result', () => {});")
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    pi.stop()
    newest.env["PI_SKILL_REINJECT_PYTHON"] = str(newest.root / "absent")
    if change == "a filter":
        load_beside(newest, "request-mask")
    pi = newest.start("--continue")
    if change == "a provider":
        pi.ask("set_model", provider="cloud", modelId="scripted")
    assert copies(ask(newest, pi, "More."), "alpha") == (change == "none")


@pytest.mark.parametrize(("mask", "order"), [("result-mask", "before"), ("request-mask", "after")])
def test_a_masked_skill_comes_back_masked_after_a_resume_and_a_handoff(box, mask, order):
    load_beside(box, mask, order)
    path = box.add_skill("alpha", f"{rules('alpha', 200)}\nThe client is {SECRET}.")
    pi = box.start()
    through_compaction(box, pi, "Work.", call("read", path=str(path)))
    pi.slash("/sr pin alpha")
    pi.stop()
    pi = box.start("--continue")
    through_compaction(box, pi, "More.")
    assert_promise(box, alpha=1)
    pi.ask("new_session", parentSession=str(box.session_files()[0]))
    assert "The client is [masked]." in ask(box, pi, "Take over.").conversation
    assert_no_leak(box)


@MASKS
def test_a_plan_comes_back_with_the_models_own_edit_and_not_with_anothers(box, mask):
    load_beside(box, mask)
    text = f"- [ ] One.\n- [ ] Two.\n{last_rule('plan')}\n"
    tick = call("edit", path="PLAN.md", edits=[{"oldText": "[ ] One", "newText": "[x] One"}])
    pi = box.start()
    request = through_compaction(
        box, pi, "Plan.", call("write", path="PLAN.md", content=text), tick
    )
    assert "[x] One" in request.conversation
    assert copies(request, "plan") == 1
    (box.project / "PLAN.md").write_text(f"{SECRET}\n{text}")
    request = through_compaction(box, pi, "More.")
    assert copies(request, "plan") == 0
    assert "PLAN.md. You have not seen all of its current text." in request.conversation
    assert "let go (not seen whole)" in pi.slash("/sr list")
    assert_no_leak(box)


@ONLY_NEWEST
def test_a_second_copy_of_this_extension_is_no_filter(box):
    box.extensions.append(box.extensions[0].parents[1] / "extensions/pi-skill-reinject/index.ts")
    box.add_skill("alpha")
    pi = box.start()
    pi.slash("/sr pin alpha")
    assert copies(ask(box, pi, "Hello."), "alpha") == 1


@pytest.mark.parametrize("when", ["between runs", "in mid-run"])
def test_a_message_that_stands_in_for_a_summary_is_left_untouched(newest, when):
    load_beside(newest, "remote-summary")
    newest.add_skill("alpha")
    pi = newest.start()
    if when == "in mid-run":
        ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    else:
        through_compaction(newest, pi, "/skill:alpha")
    request = ask(newest, pi, "More.")
    assert_promise(newest, alpha=1)
    assert request.texts[1] == "Summary number remote."
    assert (request.roles[1:3] == ["user", "user"]) == (when == "in mid-run")


@ONLY_NEWEST
def test_a_load_is_judged_while_it_is_fresh_though_the_sidecar_is_slow_to_start(box):
    slow = box.root / "slow-python"
    slow.write_text(f'#!/bin/sh\nsleep 2\nexec "{sys.executable}" "$@"\n')
    slow.chmod(0o755)
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(slow)
    memo = box.add_skill("alpha", "See memo.md.").with_name("memo.md")
    memo.write_text(f"The first wording.\n{last_rule('memo')}")
    edit = step(meanwhile=lambda: memo.write_text(f"Another wording.\n{last_rule('memo')}"))
    request = through_compaction(
        box, box.start(), "/skill:alpha", call("read", path=str(memo)), edit
    )
    assert_promise(box, alpha=1, memo=0)
    assert "wording." not in request.conversation
    # Judged late, the file would have looked newer than its skill's load, and so like fetched data.
    assert 'Not included: the reference "alpha/memo.md"' in request.conversation


def test_a_skill_that_a_later_extension_lists_in_the_system_prompt_is_trusted(box):
    path = box.add_skill("alpha", under=box.root / "elsewhere")
    listing = f"({{systemPrompt}}) => ({{systemPrompt: `${{systemPrompt}}\\nUse {path}`}})"
    write_extension(box, "lister", f"pi.on('before_agent_start', {listing});")
    through_compaction(box, box.start(), "Work.", call("read", path=str(path)))
    assert_promise(box, alpha=1)


def test_an_extensions_message_an_attachment_and_a_read_with_null_limits_all_come_back(box):
    load_beside(box, "result-mask")
    body = box.add_skill("alpha").read_text().split("---")[-1]
    message = json.dumps({"message": {"customType": "loaded", "content": body, "display": True}})
    handler = f"({{prompt}}) => prompt.includes('Begin.') ? {message} : undefined"
    write_extension(box, "loader", f"pi.on('before_agent_start', {handler});")
    masked = box.add_skill("beta", f"For {SECRET}.")
    (box.project / "JOB.md").write_text(last_rule("job"))
    read = call("read", path=str(masked), offset=None, limit=None)
    box.model.will_say(read, step(), last_word(full=True), Answer())
    box.run("-p", "@JOB.md", "Begin.", "And then?")
    assert_promise(box, alpha=1, beta=1, job=1)
    assert_no_leak(box)
