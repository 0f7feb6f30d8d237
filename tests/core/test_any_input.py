"""Whatever a session holds, the core answers, and its work grows no faster than the session."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_pi import FakePi, held
from skill_reinject import stored
from skill_reinject.core.skill_format import split_blocks

PIECES = ["file:////[a-z]", "/skills/alpha", "/SKILL.md", "file://", "~/", "@", "\0", "'", " ", "%"]
PIECES += ["C:\\", "..", "\n", "---", "</skill>", '<skill name="alpha" location="', '">\n', "alpha"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)
KEYS = st.sampled_from(["path", "command", "offset", "v", "type", "text", "source", "locations"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "toolResult", "bashExecution", "custom"])},
    optional=dict.fromkeys(["content", "command", "output", "toolCallId", "nestedCalls"], JSON),
)
ENTRIES = st.fixed_dictionaries(
    {"type": st.sampled_from(["message", "custom", "custom_message", "compaction"]) | JSON},
    optional={
        "message": MESSAGES | JSON,
        "customType": st.sampled_from(list(stored.KINDS)) | JSON,
        **dict.fromkeys(["id", "data", "content", "timestamp", "tokensBefore"], JSON),
    },
)


def with_alpha():
    pi = FakePi()
    pi.disk.compaction = {}  # An answer may come without usage, and the reserve is then a limit.
    pi.write("alpha")
    pi.load("alpha")
    return pi


@settings(max_examples=300)
@given(st.lists(ENTRIES, max_size=5))
def test_an_entry_that_cannot_be_judged_is_skipped(entries):
    pi = with_alpha()
    pi.emit({"type": "refresh", "beforeRedraw": False}, entries=entries)
    pi.compact()
    assert held(pi.prompt(), "alpha") >= 1


@settings(max_examples=300)
@given(st.sampled_from(["read", "bash"]), TEXT, st.dictionaries(KEYS, JSON, max_size=3))
def test_any_tool_call_can_be_judged(tool, output, arguments):
    pi = with_alpha()
    pi.tool(tool, output, **arguments)
    pi.compact()
    assert held(pi.prompt(), "alpha") == 1
    assert pi.disk.skipped == []


def test_what_is_skipped_leaves_a_trace():
    pi = with_alpha()
    pi.emit({"type": "refresh", "beforeRedraw": False}, entries=[{"type": "message", "id": "1"}])
    assert [type(error) for error in pi.disk.skipped] == [KeyError]


def calls_made_by(work):
    """A measure of work that no clock and no other process can disturb."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def a_long_session(skills):
    pi = FakePi(window=10**8)
    pi.request = lambda: None  # Nothing is sent until the whole session is replayed.
    for number in range(skills):
        path = pi.write(f"skill-{number}", f"See to item-{number} with care. " * 9)
        pi.tool("read", pi.disk.files[path], path=path)
        pi.tool("read", "Notes.", path=f"/project/notes-{number}.md")
        pi.tool("bash", "---\n" + "Some output. " * 40, command=f"ls /skills/skill-{number}")
    return pi


def test_four_times_the_skills_and_calls_take_about_four_times_the_work():
    small, large = a_long_session(50), a_long_session(200)
    small.batch = large.batch = len(large.branch)
    assert calls_made_by(large.refresh) < 5 * calls_made_by(small.refresh)
    assert large.footer == "skills on·200"


@pytest.mark.parametrize("opener", ['<skill name="', '<skill name="a" location="'])
def test_a_line_of_a_megabyte_of_openers_holds_no_block(opener):
    assert split_blocks(opener * (2**20 // len(opener)) + '">')[0] == []


def test_a_command_with_a_thousand_slashes_still_loads_its_skill():
    pi = FakePi()
    path = pi.write("alpha")
    command = f"cat {path} /skills/alpha{'/a' * 1_000}.md"
    shell = {"role": "bashExecution", "command": command, "output": pi.disk.files[path]}
    pi.add("message", message=shell)
    pi.compact()
    assert (held(pi.prompt(), "alpha"), pi.disk.skipped) == (1, [])


def test_a_call_costs_no_more_for_the_documents_that_a_skill_names():
    def work(documents):
        pi = FakePi()
        pi.write("alpha", "\n".join(f"See rules/{number}.md." for number in range(documents)))
        pi.load("alpha")
        pi.disk.asked = 0
        pi.tool("bash", "ok", command="echo ok")
        return pi.disk.asked

    assert work(1_500) == work(0)
