"""The note to the summariser, and its verdict, in the real Pi."""

import os
import signal

from harness.model import Answer
from harness.sandbox import last_word, step
from support import ONLY_NEWEST, ask, assert_promise, call, copies, through_compaction


def after_a_job(box):
    reads = [call("read", path=str(box.add_skill(name))) for name in ("once", "alpha")]
    box.model.adds_to_summary = lambda request: request.verdicts("once")
    pi = box.start()
    ask(box, pi, "The first job.", *reads, Answer())
    return pi


def test_a_verdict_lasts_through_resume_and_costs_no_request(box):
    pi = after_a_job(box)
    request = through_compaction(box, pi, "Another job.")
    assert "once/SKILL.md. Its job is finished" in request.conversation
    (note,) = [r.conversation for r in box.model.summary_requests if r.verdicts("once")]
    assert "- once: Rules for once.\n- alpha: Rules for alpha.\n" in note
    pi.stop()
    through_compaction(box, box.start("--continue"), "A third job.")
    assert_promise(box, once=0, alpha=1)


def test_a_verdict_counts_though_the_sidecar_dies_while_it_is_written(newest):
    pi = after_a_job(newest)

    def kill_and_judge(request):
        for pid in pi.sidecars():
            os.kill(pid, signal.SIGKILL)
        return request.verdicts("once")

    newest.model.adds_to_summary = kill_and_judge
    through_compaction(newest, pi, "Another job.")
    assert_promise(newest, once=0, alpha=1)


def test_the_note_quotes_a_prompt_that_is_waiting_for_the_compaction(box):
    box.configure(enabled=True, postponeFinalCompaction=True)
    after_a_job(box).stop()
    box.model.will_say(step(), last_word(full=True), Answer())
    box.run("-p", "--continue", "Another job.")
    box.run("-p", "--continue", "Back to the first.")
    assert 'this request: "Back to the first."' in box.model.summary_requests[0].conversation


@ONLY_NEWEST
def test_a_pinned_file_is_kept_as_it_is_on_disk_and_a_binary_one_is_refused(box):
    plan = box.project / "план 1.md"
    plan.write_bytes(b"\xef\xbb\xbfStep one.\r\nThis is the last rule of plan.\r\n")
    (box.project / "latin.txt").write_bytes(b"Caf\xe9")
    pi = box.start()
    assert "is not UTF-8 text" in pi.slash("/sr pin latin.txt")
    assert "Nothing was pinned" in pi.slash("/sr pin " + "a-very-long-name-of-a-skill " * 12)
    pi.slash("/sr pin @план 1.md")
    assert '">\nStep one.\nThis is' in ask(box, pi, "Follow it.").conversation
    plan.write_text("Step two.\nThis is the last rule of plan.")
    request = through_compaction(box, pi, "Go on.")
    assert copies(request, "plan") == 1
    assert "Step two." in request.conversation
