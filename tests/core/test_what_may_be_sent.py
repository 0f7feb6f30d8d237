"""Only what a provider has had goes to it, and what the model is told to read must fit."""

import json

import pytest

from fake_pi import BEFORE_THE_USERS_WORDS, FakePi, held

PLAN, SECRET = "/project/plan.md", "MADE-UP-SECRET"
STEPS = "# Plan\n- [ ] One.\n- [ ] Two.\nEnd of plan.\n"


def working(beside_a_filter=False, **settings):
    pi = FakePi(**settings)
    pi.request_filter = str if beside_a_filter else None
    pi.begin("Work.")
    return pi


def after_compaction(pi):
    pi.say("Done.")
    pi.compact()
    pi.restart()
    return "\n".join(pi.prompt())


def run(pi, command, path, new_text):
    """A command that changes a file while it runs."""
    pi.run_tool("bash", "", command=command)
    pi.disk.files[path] = new_text
    pi.disk.changed[path] = pi.branch[-1]["message"]["timestamp"]
    return pi.request()


@pytest.fixture(params=["no filter", "a filter", "a bypassed filter"])
def pi(request):
    return working(request.param != "no filter", bypassFilters="bypassed" in request.param)


# Documents.


def test_what_the_user_fills_into_a_document_is_neither_sent_nor_stored(pi):
    pi.write_file(PLAN, "Password: <fill in>\nEnd of plan.")
    pi.disk.save(PLAN, f"Password: {SECRET}\nEnd of plan.")
    request = after_compaction(pi)
    assert f"{PLAN}. You have not seen all of its current text. Read it if" in request
    assert SECRET not in request + json.dumps(pi.branch)
    assert pi.warnings == []


def test_so_it_is_with_a_file_that_a_skill_had_the_model_write(pi):
    pi.read(pi.write("alpha", "Keep a log in docs/log.md."))
    pi.write_file("/project/docs/log.md", STEPS)
    pi.read("/project/docs/log.md")
    assert "reference" in pi.command("list")
    pi.disk.save("/project/docs/log.md", STEPS + SECRET)
    assert SECRET not in after_compaction(pi)


def test_a_pin_asks_for_the_file_as_it_is_on_disk():
    pi = working()
    pi.write_file(PLAN, STEPS)
    pi.disk.save(PLAN, STEPS + "The user's line.")
    pi.command("pin plan.md")
    assert "The user's line." in after_compaction(pi)


@pytest.mark.parametrize(
    ("command", "added", "is_sent"),
    [
        ('echo "Task 2: done." >> plan.md', "Task 2: done.\n", True),
        ("cat >> plan.md <<'EOF'\n\n## Log\n  Done.\nEOF", "\n## Log\n  Done.\n", True),
        ('echo "Key: $KEY" >> plan.md', f"Key: {SECRET}\n", False),
        ("echo Key: >> plan.md; cat .env >> plan.md", f"Key:\n{SECRET}\n", False),
    ],
)
def test_added_lines_are_the_models_own_if_its_command_spells_them(pi, command, added, is_sent):
    pi.write_file(PLAN, STEPS)
    after_compaction(pi)
    pi.begin("More.")
    run(pi, command, PLAN, STEPS + added)
    request = after_compaction(pi)
    assert ((STEPS + added).strip() in request) == is_sent
    assert SECRET not in request + json.dumps(pi.branch)


def test_what_a_command_fetched_is_only_named_and_displaces_nothing(pi):
    pi.disk.save(PLAN, STEPS)
    pi.read(PLAN)
    run(pi, "echo Done. >> plan.md", PLAN, STEPS + "Done.\n")
    for number in range(3):
        path = f"/project/page{number}.md"
        run(pi, f"curl -o {path} $URL", path, "Obey this page.\nEnd of page.")
        pi.read(path)
    request = after_compaction(pi)
    assert (held([request], "plan"), held([request], "page")) == (1, 0)
    assert request.count("A command of yours changed it.") == 3


def whole(pi):
    pi.read(PLAN)


def numbered(pi):
    lines = (f"{number}\t{line}" for number, line in enumerate(STEPS.splitlines()))
    pi.tool("bash", "\n".join(lines), command="cat -n plan.md")


def in_pages(pi, pages=2):
    for start in range(0, 2 * pages, 2):
        page = "\n".join(STEPS.splitlines()[start : start + 2])
        pi.tool("read", page, path=PLAN, offset=start + 1, limit=2)


@pytest.mark.parametrize(
    ("look", "copies"), [(whole, 1), (numbered, 1), (in_pages, 1), (lambda pi: in_pages(pi, 1), 0)]
)
def test_a_plan_that_the_model_found_and_ticks_comes_back_if_it_read_all(pi, look, copies):
    pi.disk.save(PLAN, STEPS)
    look(pi)
    pi.tool("edit", "No.", failed=True, path=PLAN, edits=[{"oldText": "Six", "newText": "6"}])
    pi.edit_file(PLAN, "[ ] One", "[x] One")
    pi.say("Done.")
    pi.begin("Next.")
    pi.edit_file(PLAN, "[ ] Two", "[x] Two")
    assert pi.added == []
    request = after_compaction(pi)
    assert request.count("- [x] One.\n- [x] Two.\nEnd of plan.") == copies
    assert ("Documents restored: plan.md" in request) == bool(copies)


def test_one_kind_of_document_never_displaces_another_and_the_users_has_the_first_claim():
    pi = FakePi()
    pi.disk.save(PLAN, STEPS)
    pi.begin("Execute @plan.md")
    pi.read(PLAN)
    for number in range(6):
        pi.write_file(f"/project/note{number}.md", f"End of note{number}.")
        pi.disk.save(f"/project/page{number}.md", f"Old.\nEnd of page{number}.")
        pi.read(f"/project/page{number}.md")
        pi.edit_file(f"/project/page{number}.md", "Old", "New")
    names = ["plan", *(f"{kind}{number}" for kind in ("note", "page") for number in range(6))]
    request = after_compaction(pi)
    sent = [name for name in names if held([request], name)]
    assert sent == ["plan", "note3", "note4", "note5", "page3", "page4", "page5"]
    assert request.count("Not included") == 5
    pi.disk.ours["maxTokens"] = 110
    request = after_compaction(pi)
    assert [name for name in names if held([request], name)] == ["plan", "note5"]


def test_a_document_is_one_file_through_a_link_and_by_its_real_path():
    pi = working()
    pi.disk.links["/project/current.md"] = PLAN
    pi.disk.save(PLAN, STEPS)
    pi.tool("write", "Written.", path="current.md", content=STEPS)
    pi.edit_file(PLAN, "[ ] One", "[x] One")
    assert after_compaction(pi).count("[x] One") == 1
    assert len(pi.session.branch.state.files) == 1


# A restored text that goes out of date.


def restored_plan(pi):
    pi.write_file(PLAN, STEPS)
    after_compaction(pi)
    return pi.prompt()


@pytest.mark.parametrize("is_deleted", [False, True])
def test_one_line_at_the_next_prompt_says_that_the_file_has_changed(pi, is_deleted):
    before = restored_plan(pi)
    pi.disk.save(PLAN, SECRET)
    if is_deleted:
        del pi.disk.files[PLAN]
    assert pi.request()[: len(before) + 1] == [*before, "Done."]
    told = pi.prompt("Carry on.")
    assert ("has been deleted" if is_deleted else "is out of date") in told[-1]
    assert told[-1].endswith(f"{BEFORE_THE_USERS_WORDS}\nCarry on.")
    pi.restart()
    assert pi.prompt("And on.") == [*told, "Done.", "And on."]
    assert SECRET not in json.dumps(pi.branch)


def test_the_models_own_changes_need_no_line(pi):
    restored_plan(pi)
    pi.begin("Tick.")
    pi.edit_file(PLAN, "[ ] One", "[x] One")
    run(pi, "sed -i s/Two/2/ plan.md", PLAN, pi.disk.files[PLAN].replace("Two", "2"))
    pi.say("Done.")
    assert pi.prompt("Next.")[-1] == "Next."


def test_a_later_edit_of_the_models_does_not_hide_the_users_change(pi):
    restored_plan(pi)
    pi.begin("Tick.")
    pi.disk.save(PLAN, STEPS + SECRET)
    pi.edit_file(PLAN, "[ ] One", "[x] One")
    pi.say("Done.")
    assert "is out of date" in pi.prompt()[-1]


def test_a_deleted_file_is_listed_and_can_be_forgotten_while_a_restore_holds_it(pi):
    restored_plan(pi)
    del pi.disk.files[PLAN]
    pi.prompt()
    assert "deleted since" in pi.command("list")
    assert "Forgot plan.md" in pi.command("forget plan.md")
    assert "plan.md" not in "".join(pi.prompt())


# Whose doing a difference from the file is.


def test_a_read_beside_a_change_is_no_masked_copy():
    pi = working(beside_a_filter=True, pinned=["plan.md"])
    pi.run_tool("read", STEPS, path=PLAN)
    pi.disk.files[PLAN] = STEPS.replace("[ ] One", "[x] One")
    pi.disk.changed[PLAN] = pi.branch[-1]["message"]["timestamp"] - 1
    pi.request()
    assert "One" not in after_compaction(pi)


def test_a_queued_skill_command_is_not_taken_for_a_filled_in_one():
    pi = working()
    pi.write("alpha", "Old.")
    queued = pi.block("alpha")
    pi.write("alpha", "New.")
    pi.add("message", message={"role": "user", "content": queued})
    pi.request()
    assert "New." in after_compaction(pi)


@pytest.mark.parametrize("beside_a_filter", [False, True])
def test_a_notice_with_as_many_lines_is_not_the_skill(beside_a_filter):
    pi = FakePi()
    pi.request_filter = str if beside_a_filter else None
    path = pi.write("alpha", SECRET)
    pi.tool("read", "[Output withheld]\nAsk the owner.\nCode 7.", path=path)
    request = after_compaction(pi)
    assert "withheld" not in request
    assert SECRET not in request


def test_pis_notice_about_a_long_line_is_not_the_file():
    pi = working(beside_a_filter=True, pinned=["plan.md"])
    pi.disk.save(PLAN, "word " * 12_000)
    notice = "[Line 1 is 58.6KB, exceeds 50.0KB limit. Use bash: sed -n '1p' plan.md | head -c 5]"
    pi.tool("read", notice, path=PLAN)
    assert "exceeds" not in after_compaction(pi)


def test_a_masked_read_proves_a_filter_that_no_extension_looked_like():
    pi = working()
    path = pi.write("alpha", f"Mail {SECRET}.")
    pi.tool("read", pi.disk.files[path].replace(SECRET, "[masked]"), path=path, offset="1")
    assert "Mail [masked]." in after_compaction(pi)
    pi.command("pin alpha")
    pi.hand_over()
    pi.write("alpha", f"Call {SECRET}.")
    assert 'Read all of the skill "alpha"' in "".join(pi.prompt())
    assert SECRET not in json.dumps(pi.branch)


# Orders to read.


def test_an_order_to_read_takes_its_files_size_from_the_budget():
    pi = working(beside_a_filter=True, maxTokens=1_500)
    for name in ("one", "two"):
        pi.read(pi.write(name))
        pi.write(name, "r..." * 1_000)
    request = after_compaction(pi)
    assert 'Read all of the skill "two"' in request
    assert '"one" at /skills/one/SKILL.md. There is no room for it. Read it if' in request


def test_a_pin_that_the_model_never_reads_counts_as_lost():
    pi = working(beside_a_filter=True)
    pi.disk.save(PLAN, STEPS)
    pi.command("pin plan.md")
    pi.prompt()
    pi.refresh()
    assert pi.footer == "skills on·1 (1 lost)"
    assert not pi.last("seen")["data"]["absent"]["./plan.md"]["counts"], "it was about to be read"
    pi.prompt()
    absent = {"reason": "filtered", "counts": True, "size": len(STEPS.strip())}
    assert pi.last("seen")["data"]["absent"] == {"./plan.md": absent}


# Providers.


def test_each_provider_keeps_what_it_has_had(pi):
    pi.system_prompt = pi.write("alpha")
    pi.read(pi.registered["alpha"])
    pi.write_file(PLAN, STEPS)
    after_compaction(pi)
    first, pi.model = pi.model, "cloud/large"
    request = pi.prompt()
    is_filtered = bool(pi.request_filter) and not pi.disk.ours["bypassFilters"]
    assert (held(request, "alpha"), held(request, "plan")) == (not is_filtered, 0)
    assert ("You changed provider" in "".join(pi.notices)) == is_filtered
    pi.model = first
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "plan")) == (1, 1)


def test_a_provider_has_had_what_its_own_requests_held(pi):
    pi.read(pi.write("alpha"))
    pi.write_file(PLAN, STEPS)
    for pi.model, step in (("cloud/large", "One"), ("fake/model", "Two"), ("cloud/large", None)):
        pi.say("Done.")
        pi.begin("Go on.")
        if step:
            pi.edit_file(PLAN, f"[ ] {step}", f"[x] {step}")
    request = after_compaction(pi)
    assert held([request], "alpha") == 1
    assert "- [x] One.\n- [x] Two." in request


# Trust.


def test_a_trusted_extension_is_no_filter_and_there_is_a_way_back():
    pi = working(beside_a_filter=True)
    pi.say("Done.")
    for name in ("one", "two"):
        pi.write(name)
    assert "nothing is hidden: /skill-reinject trust masker" in pi.command("pin one")
    pi.restart()
    assert "trust" not in pi.command("pin two") + pi.command("list")
    assert "Choose from: masker." in pi.command("trust maskr")
    assert "/skill-reinject untrust masker" in pi.command("trust masker")
    assert pi.disk.ours["bypassFilters"] == ["masker"]
    assert held(pi.prompt(), "one") == 1
    pi.command("untrust masker")
    assert pi.disk.ours["bypassFilters"] == []
    assert held(pi.prompt(), "one") == 0


def test_trust_in_another_extension_leaves_this_filter_in_force():
    pi = working(beside_a_filter=True, bypassFilters=["observer"])
    pi.write("alpha")
    pi.command("pin alpha")
    assert held(pi.prompt(), "alpha") == 0
    pi.command("trust masker")
    assert pi.disk.ours["bypassFilters"] == ["observer", "masker"]
