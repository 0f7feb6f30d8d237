"""The audit of sessions that the real Pi recorded, against the model's log and Pi's own total."""

import json

import pytest

from harness.model import Answer
from harness.sandbox import OVERFLOW, last_word, step
from support import ask, call, cli, copies, load_beside, through_compaction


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
    assert "postponeFinalCompaction" in cli(box, "audit", "--all").stdout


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
