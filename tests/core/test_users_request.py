"""The user's request in progress outlasts a compaction that our own value has made deeper."""

import pytest

from fake_pi import PIS_OWN, FakePi, held

ORDER = "Mend bug 7 only, and leave the tests alone."


def small(window=32_768, **options):
    pi = FakePi(window=window, **options)
    pi.loaded_compaction = PIS_OWN
    return pi


def compacted_in_mid_run(pi, **how):
    pi.run_tool("bash", "Output.", command="make")
    pi.compact(**{"keep": 2, "phase": "running", **how})
    return "\n".join(pi.request())


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("restarts", [False, True])
def test_it_is_in_each_request_of_its_run_once_and_without_its_skill(guard, restarts):
    pi = small(guard=guard)
    pi.write("alpha")
    pi.begin(f"{pi.block('alpha')}\n\n{ORDER}")
    for _ in range(2):
        if restarts:
            pi.restart()
        request = compacted_in_mid_run(pi)
        assert f"do not start it again.\n<request>\n{ORDER}\n</request>" in request
        assert (request.count(ORDER), held([request], "alpha")) == (1, 1)
        assert "\n".join(pi.request()) == request


@pytest.mark.parametrize("stop_reason", ["stop", "aborted", "error"])
def test_the_prompt_of_a_run_that_has_ended_never_comes_back(stop_reason):
    pi = small()
    pi.begin(ORDER)
    pi.say("Done.", stopReason=stop_reason)
    pi.compact()
    assert ORDER not in "".join(pi.begin("Something else."))
    request = compacted_in_mid_run(pi)
    assert ORDER not in request
    assert "Something else." in request


def test_it_comes_back_when_pi_retries_a_refused_request():
    pi = small()
    pi.begin(ORDER)
    pi.refuse()
    pi.compact(reason="overflow", willRetry=True)
    assert ORDER in "".join(pi.request())


@pytest.mark.parametrize(
    "pi", [small(200_000), small(enabled=False), small(maxTokens=0)], ids=["large", "off", "full"]
)
def test_it_stays_out_unless_we_have_lowered_what_pi_keeps_and_have_room(pi):
    pi.begin(ORDER)
    assert ORDER not in compacted_in_mid_run(pi)


def test_a_message_is_never_cut_and_the_prompt_comes_before_its_steers():
    pi = small()
    prompt, old, huge, new = "p..." * 500, "o..." * 400, "h..." * 1_100, "n..." * 400
    for message in (prompt, old, huge, new):
        pi.begin(message)
        pi.run_tool("bash", "Output.", command="make")
    request = compacted_in_mid_run(pi)
    assert request.endswith(f"{prompt}\n</request>\n<request>\n{new}\n</request>\n\nOutput.")
    assert "o..." not in request
    assert "h..." not in request


def test_it_is_not_doubled_by_a_kept_message_or_a_summary_that_quotes_it():
    pi = small()
    pi.begin(ORDER)
    assert compacted_in_mid_run(pi, keep=3).count(ORDER) == 1
    assert compacted_in_mid_run(pi, summary=f"The goal:\n{ORDER}").count(ORDER) == 1


def test_an_attached_file_comes_back_once():
    pi = small()
    pi.disk.save("/project/plan.md", "Step one.\nEnd of plan.")
    pi.begin(f'<file name="/project/plan.md">\nStep one.\nEnd of plan.\n</file>\n{ORDER}')
    request = compacted_in_mid_run(pi)
    assert (request.count(ORDER), held([request], "plan")) == (1, 1)


def test_beside_a_filter_it_goes_only_as_this_provider_received_it():
    pi = small()
    pi.request_filter = lambda text: text.replace("bug 7", "[hidden]")
    pi.begin(ORDER)
    for _ in range(2):
        request = compacted_in_mid_run(pi)
        assert "Mend [hidden] only" in request
        assert "bug 7" not in request
    pi.model = "cloud/model"
    assert "Mend" not in "".join(pi.request())
