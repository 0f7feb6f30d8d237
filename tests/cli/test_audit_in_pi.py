"""The audit of sessions that the real Pi recorded, against the model's log and Pi's own total."""

import json
import re

import pytest

from harness.model import Answer
from harness.sandbox import OVERFLOW, last_word, rules, step
from support import ONLY_NEWEST, ask, call, cli, copies, load_beside, through_compaction


def audited(box, pi):
    (session,) = json.loads(cli(box, "audit", "--json").stdout)["sessions"]
    assert session["requests"] == len(box.model.requests)
    assert session["cost"]["total"] == pytest.approx(pi.ask("get_session_stats")["cost"])
    parts = (session["cost"][part] for part in ("conversation", "compaction", "other"))
    assert sum(parts) == pytest.approx(session["cost"]["total"])
    return session


@pytest.mark.parametrize("extension", ["absent", "off", "on"])
def test_its_counts_are_the_models_own(box, extension):
    box.extensions = [] if extension == "absent" else box.extensions
    box.configure(enabled=extension == "on")
    box.add_skill("alpha")
    beta, gamma = box.add_skill("beta"), box.add_skill("gamma")
    pi = box.start()
    reads = call("read", path=str(beta)), call("bash", command=f"cat '{gamma}'")
    through_compaction(box, pi, "/skill:alpha", *reads)
    ask(box, pi, "More.", step(), step(), Answer(error=OVERFLOW), last_word())
    ask(box, pi, "The last.", step(), last_word(full=True))
    session = audited(box, pi)
    blind = [request for request in box.model.requests if not copies(request, "alpha")]
    assert session["blind_requests"] == len(blind) == (0 if extension == "on" else 7)
    everything = ["alpha", "beta", "gamma"]
    back = everything if extension == "on" else []
    assert [(c["used"], c["lost"], c["restored"]) for c in session["compactions"]] == [
        (True, everything, back),
        (True, everything, back),
        (False, everything, []),
    ]
    assert session["cost"]["compaction"] > 0
    assert session["restored_requests"] == (7 if extension == "on" else 0)
    assert "postponeFinalCompaction" in cli(box, "audit", "--all").stdout


@ONLY_NEWEST
def test_branches_are_each_judged_by_their_own_history(box):
    load_beside(box, "loaders")
    box.configure()
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    through_compaction(box, pi, "The first way.")
    pi.slash(f"/go-to {pi.ask('get_fork_messages')['messages'][1]['entryId']}")
    ask(box, pi, "The second way.", step(), Answer())
    assert audited(box, pi)["blind_requests"] == 1


def test_a_guard_copy_counts_as_restored(newest):
    load_beside(newest, "quiet-compaction")
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True), Answer())
    (session,) = json.loads(cli(newest, "audit", "--json").stdout)["sessions"]
    assert (session["blind_requests"], session["compactions"][0]["restored"]) == (0, ["alpha"])
    assert session["cost"]["compaction"] is None


def test_a_request_aborted_before_it_was_sent_is_not_counted(newest):
    load_beside(newest, "escape", "after")
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True))
    ask(newest, pi, "Go on.")
    assert audited(newest, pi)["blind_requests"] == 0


def report_of(box, *words):
    return json.loads(cli(box, "audit", "--json", *words).stdout)


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("commands", [["off", "on"], ["reset"], ["off"], ["reset", "global on"]])
def test_it_agrees_with_the_extension_after_each_switch(newest, announced, commands):
    if not announced:
        load_beside(newest, "quiet-compaction")
    newest.configure()
    newest.add_skill("alpha")
    pi = newest.start()
    pi.slash("/sr on")
    ask(newest, pi, "/skill:alpha", step(), step(full=True), Answer())
    for command in commands:
        pi.slash(f"/sr {command}")
        ask(newest, pi, "Go on.", step(), step(), Answer())
    blind = [request for request in newest.model.requests if not copies(request, "alpha")]
    assert report_of(newest)["totals"]["blind_requests"] == len(blind) == 3


@ONLY_NEWEST
def test_a_request_without_a_finished_skill_or_a_glanced_one_is_not_blind(box):
    once, glanced = box.add_skill("once"), box.add_skill("glanced", rules("glanced", 2_000))
    box.model.adds_to_summary = lambda request: request.verdicts("once")
    pi = box.start()
    reads = call("read", path=str(once)), call("read", path=str(glanced), limit=8)
    ask(box, pi, "One job.", *reads, Answer())
    assert copies(through_compaction(box, pi, "Another job."), "once") == 0
    session = audited(box, pi)
    (compaction,) = session["compactions"]
    assert (session["blind_requests"], compaction["lost"], compaction["finished"]) == (
        0,
        [],
        ["once"],
    )


@ONLY_NEWEST
def test_a_fork_and_a_clone_repeat_their_parent_and_the_totals_do_not(box):
    box.extensions = []
    box.configure()
    box.add_skill("subagent-driven-development", rules("sdd", 1_000))
    pi = box.start()
    through_compaction(box, pi, "/skill:subagent-driven-development")
    ask(box, pi, "More.")
    pis_own = [pi.ask("get_session_stats")["cost"]]
    spent = pis_own[0]
    for branch_off in (
        lambda: pi.ask("fork", entryId=pi.ask("get_fork_messages")["messages"][-1]["entryId"]),
        lambda: pi.ask("clone"),
    ):
        branch_off()
        inherited = pi.ask("get_session_stats")["cost"]
        ask(box, pi, "Another way.")
        pis_own.append(pi.ask("get_session_stats")["cost"])
        spent += pis_own[-1] - inherited
    report = report_of(box)
    assert [session["cost"]["total"] for session in report["sessions"]] == pytest.approx(pis_own)
    assert report["totals"] == {
        "reloads": 0,
        "sessions": 3,
        "requests": len(box.model.requests),
        "blind_requests": 4,
        "compactions": 1,
        "cost": pytest.approx(spent),
    }
    (skill,) = report["skills"]
    assert (skill["times_lost"], skill["blind_requests"]) == (1, 4)
    assert skill["tokens"] == pytest.approx(1_000, abs=30)
    assert skill["restore_cost"] == pytest.approx(4 * skill["tokens"] * 2 / 1e6)
    lines = cli(box, "audit").stdout.splitlines()
    assert lines[1].startswith("In all: 3 sessions, 6 requests")
    assert max(map(len, lines)) <= 80
    assert "subagent-driven-development" in [line.partition(" ")[0] for line in lines]
    assert "Switch it on" in " ".join(lines)
    assert "To restore what was lacking would have cost about $0.01" in " ".join(lines)


@ONLY_NEWEST
def test_the_audit_and_the_doctor_inside_pi(box):
    box.configure(integration="sometimes")
    box.add_skill("alpha")
    pi = box.start()
    assert "nothing to audit" in pi.slash("/sr audit")
    through_compaction(box, pi, "/skill:alpha")
    assert pi.slash("/sr audit").endswith("For each compaction: /skill-reinject audit details")
    assert pi.slash("/sr audit details") == cli(box, "audit", "--details").stdout.rstrip()
    answer = pi.slash("/sr doctor")
    for fact in (f"Pi: {box.pi_version}", '"sometimes"', "compacts at 52,000", "sidecar.log"):
        assert fact in answer


@pytest.mark.parametrize(
    ("settings", "state"), [({}, "in context"), ({"exclude": ["alpha"]}, "let go")]
)
def test_what_the_footer_does_not_call_lost_is_not_lost_in_the_audit(newest, settings, state):
    newest.configure(enabled=True, **settings)
    newest.add_skill("alpha")
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha")
    assert state in pi.slash("/sr list")
    assert pi.footers[-1] == "skills on·1"
    assert report_of(newest)["totals"]["blind_requests"] == 0
    assert "lost alpha" not in pi.slash("/sr audit details")


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        ("not running", "Switch it on"),
        ("off", "Switch it on"),
        ("/compact", "manual on"),
        ("no room", "what limits the budget"),
        ("not delivered", "Another extension rebuilt"),
        ("file", "Fix the file"),
    ],
)
def test_the_advice_follows_the_cause(newest, cause, remedy):
    settings = {"off": {"enabled": False}, "no room": {"maxTokens": 1}}
    settings["not running"] = {"enabled": False}
    settings["/compact"] = {"reinjectOnManualCompaction": False}
    newest.configure(**{"enabled": True, **settings.get(cause, {})})
    if cause == "not running":
        newest.extensions = []
    if cause == "not delivered":
        load_beside(newest, "own-payload")
    path, pi = newest.add_skill("alpha"), newest.start()
    ask(newest, pi, "/skill:alpha", step(), last_word(full=cause != "/compact"))
    if cause == "/compact":
        pi.ask("compact")
    if cause == "file":
        path.unlink()
    ask(newest, pi, "And then?")
    report = report_of(newest)
    assert report["blind_by_cause"] == {cause: 1}
    assert remedy in report["notes"][-2]
    assert ("Switch it on" in "".join(report["notes"])) == (remedy == "Switch it on")
    newest.configure(enabled=True)
    assert not re.search("Switch it on|manual on", "".join(report_of(newest)["notes"]))


def test_without_us_the_count_is_an_upper_bound_and_reloads_are_the_evidence(newest):
    newest.extensions = []
    path, pi = newest.add_skill("alpha"), newest.start()
    ask(newest, pi, "/skill:alpha", step(), last_word(full=True))
    ask(newest, pi, "More.", *[call("read", path=str(path))] * 2, Answer())
    text = " ".join(cli(newest, "audit").stdout.split())
    assert "At most 1 request (20%) lacked a skill loaded earlier." in text
    assert "A lost skill was loaded again 1 time." in text
    assert report_of(newest)["skills"][0]["reloads"] == 1


def test_it_says_what_restoring_gained_and_cost(newest):
    newest.add_skill("alpha", rules("alpha", 1_000))
    pi = newest.start()
    through_compaction(newest, pi, "/skill:alpha write the notes")
    ask(newest, pi, "More.")
    report = report_of(newest)
    (skill,), (session,) = report["skills"], report["sessions"]
    tokens = 2 * skill["tokens"]
    cost = pytest.approx(tokens * 2 / 1e6)
    assert report["restored"] == {"requests": 2, "tokens": tokens, "cost": cost}
    assert session["name"] == "/skill:alpha write the notes"
    text = " ".join(cli(newest, "audit").stdout.split())
    assert "2 requests (50%) held a skill only because it was restored." in text
    pi.ask("set_session_name", name="Release day")
    assert report_of(newest)["sessions"][0]["name"] == "Release day"
