"""The audit of files as they are found on disk."""

import json
import os
import re
from datetime import UTC, datetime
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

from skill_reinject.audit.session_audit import audit
from skill_reinject.cli.main import app


def usage(cost):
    return {"input": 1_000, "output": 10, "totalTokens": 1_010, "cost": {"total": cost}}


def said(role, text, **more):
    content = [{"type": "text", "text": text}]
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def block(name="alpha"):
    return f'<skill name="{name}" location="/s/SKILL.md">\nThe rules, all of them.\n</skill>'


ANSWER = said("assistant", "Done \ud83d.", usage=usage(1))
COMPACTION = {"type": "compaction", "summary": "So far.", "tokensBefore": 900}


def write(path, *entries, version=3):
    lines = [
        {"type": "session", "id": "s", "cwd": "/", **({"version": version} if version > 1 else {})}
    ]
    for number, entry in enumerate(entries, 1):
        place = {"id": f"n{number}", "parentId": f"n{number - 1}" if number > 1 else None}
        lines.append({**place, **entry} if version > 1 else entry)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def run(*words):
    return CliRunner().invoke(app, ["audit", *map(str, words)])


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize(("first_kept", "lost"), [(1, []), (2, ["alpha"]), (99, ["alpha"])])
def test_each_format(tmp_path, version, first_kept, lost):
    kept = (
        {"firstKeptEntryIndex": first_kept}
        if version == 1
        else {"firstKeptEntryId": f"n{first_kept}"}
    )
    loading = said("hookMessage" if version == 2 else "user", block())
    entries = loading, ANSWER, {**COMPACTION, **kept}, {"type": "from_the_future"}, ANSWER
    found = audit(write(tmp_path / "s.jsonl", *entries, version=version)).as_json()
    assert (found["requests"], found["blind_requests"]) == (2, len(lost))
    assert (found["compactions"][0]["lost"], found["notes"]) == (lost, [])
    assert found["cost"] == {"conversation": 2, "compaction": None, "other": 0, "total": 2}


def test_other_costs_and_context_edits(tmp_path):
    path = write(
        tmp_path / "s.jsonl",
        said("user", block()),
        said("toolResult", "From a subagent.", usage=usage(0.5)),
        {"type": "usage", "usage": usage(0.25)},
        {"type": "branch_summary", "summary": "Elsewhere.", "usage": usage(0.125)},
        ANSWER,
        {"type": "context_edit", "targetId": "n1", "replacement": {"content": "(cut)"}},
        ANSWER,
    )
    found = audit(path).as_json()
    assert (found["cost"]["other"], found["cost"]["total"], found["blind_requests"]) == (
        0.875,
        2.875,
        1,
    )


def test_a_file_from_windows_with_damage_and_a_half_written_last_line(tmp_path):
    damaged = {"type": "message", "message": 5}
    path = write(
        tmp_path / "my session é.jsonl", said("user", block()), damaged, COMPACTION, ANSWER
    )
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"type":"mes'
    )
    found = audit(path)
    assert (found.requests, found.blind_requests) == (1, 1)
    assert found.notes == ["2 incomplete or damaged line(s) skipped"]


def test_bad_files_are_named_and_the_rest_are_reported(tmp_path):
    good = write(tmp_path / "good.jsonl", COMPACTION, ANSWER)
    before = good.read_bytes()
    write(tmp_path / "future.jsonl", version=4)
    (tmp_path / "noise.jsonl").write_bytes(b"\xff\xfe\0")
    os.mkfifo(tmp_path / "pipe.jsonl")
    result = run(tmp_path, good, tmp_path / "noise.jsonl", tmp_path / "absent.jsonl", "--details")
    assert result.exit_code == 1
    assert "1 request, 0 without" in result.stdout
    assert "compaction unknown" in result.stdout
    assert "pruner" in result.stdout
    assert "\x1b" not in result.stdout
    assert [line.split(": ")[2] for line in result.stderr.splitlines()] == [
        "Pi's session format 4 is unknown; update pi-skill-reinject",
        "not a Pi session",
        "not a regular file",
        "no such file",
    ]
    assert run(good, "--html", good).exit_code == 2
    assert good.read_bytes() == before


def test_session_text_stays_text_on_the_page_and_in_the_terminal(tmp_path):
    name = "<img src=x onerror=alert(1)>[red]\x1b[2J"
    path = write(tmp_path / "<b>.jsonl", said("user", block(name)), ANSWER, COMPACTION, ANSWER)
    result = run(path, "--html", tmp_path / "page.html")
    assert "\x1b" not in result.stdout
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "page.html").read_text())
    assert {"svg", "rect", "table"} <= tags
    assert not {"img", "b", "script", "link"} & tags
    assert r"<img src=x onerror=alert(1)>[red]\x1b[2J, request 2: lost" in texts


def test_a_chosen_session_folder_is_filtered_by_project(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(tmp_path))
    write(tmp_path / "elsewhere.jsonl", ANSWER)
    monkeypatch.chdir(tmp_path)
    assert "No sessions found" in run().stderr
    assert len(json.loads(run("--all", "--json").stdout)["sessions"]) == 1


def at(entry, day):
    return {**entry, "timestamp": day.isoformat()}


@pytest.mark.parametrize(("since", "sessions", "requests"), [("30d", 1, 1), ("2001-01-01", 2, 3)])
def test_since_counts_what_happened_from_then_on(tmp_path, since, sessions, requests):
    old, now = datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC)
    write(tmp_path / "old.jsonl", at(ANSWER, old))
    write(tmp_path / "long.jsonl", at(ANSWER, old), at(ANSWER, now))
    report = json.loads(run(tmp_path, "--since", since, "--json").stdout)
    assert (report["totals"]["sessions"], report["totals"]["requests"]) == (sessions, requests)
    assert report["sessions"][0]["requests"] == 2
    assert run(tmp_path, "--since", "lately").exit_code == 2


def test_another_programs_file_is_skipped_unless_it_was_named(tmp_path):
    write(tmp_path / "ours.jsonl", ANSWER)
    (tmp_path / "theirs.jsonl").write_text('{"event": "started"}\n')
    result = run(tmp_path)
    assert (result.exit_code, result.stderr) == (0, "")
    assert run(tmp_path, tmp_path / "theirs.jsonl").exit_code == 1


def test_only_sessions_that_lost_something_are_listed_unless_all_are_asked_for(tmp_path):
    write(tmp_path / "calm.jsonl", ANSWER)
    assert "Do not bother" in run(tmp_path).stdout
    write(tmp_path / "hurt.jsonl", said("user", block("x" * 64)), ANSWER, COMPACTION, ANSWER)
    brief = run(tmp_path).stdout
    assert brief.startswith("At most 1 request (33%) lacked a skill")
    assert "hurt.jsonl" not in brief
    text = run(tmp_path, "--details").stdout
    assert "hurt.jsonl" in text
    assert "calm.jsonl" not in text
    assert f"\n{'x' * 64}\n" in text
    assert "calm.jsonl" in run(tmp_path, "--every-session").stdout


def test_the_details_repeat_neither_an_outcome_nor_a_parents_history(tmp_path):
    history = [said("user", block()), ANSWER, *[COMPACTION, ANSWER] * 2]
    write(tmp_path / "parent.jsonl", *history)
    fork = write(tmp_path / "z-fork.jsonl", *history, COMPACTION, ANSWER)
    fork.write_text(
        fork.read_text().replace('"id": "s"', '"id": "f", "parentSession": "parent.jsonl"')
    )
    lines = [line.strip() for line in run(tmp_path, "--details").stdout.splitlines()]
    assert [line for line in lines if re.match(r"\d\. |\d compactions from", line)] == [
        "1. at 900 tokens; lost alpha",
        "2. at 900 tokens; the same",
        "2 compactions from before a fork or --since left out",
        "3. at 900 tokens; lost alpha",
    ]


def test_a_restore_is_priced_as_new_once_and_then_as_cached(tmp_path):
    cost = {"cacheRead": 0.1, "cacheWrite": 1.25, "total": 1.35}
    cached = said("assistant", "Done.", usage={"cacheRead": 100, "cacheWrite": 100, "cost": cost})
    write(tmp_path / "s.jsonl", said("user", block()), cached, COMPACTION, *[cached] * 3)
    (skill,) = json.loads(run(tmp_path, "--json").stdout)["skills"]
    assert skill["restore_cost"] == pytest.approx(skill["tokens"] * (1.25 + 0.1 + 0.1) / 100)


def test_a_forks_folders_are_found_from_its_package_or_by_an_option(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)
    (tmp_path / ".tau/agent/sessions").mkdir(parents=True)
    write(tmp_path / ".tau/agent/sessions/s.jsonl", ANSWER)
    (tmp_path / "package.json").write_text('{"piConfig": {"name": "tau", "configDir": ".tau"}}')
    (tmp_path / "tau").touch(0o755)
    for words in (["--pi", tmp_path / "tau"], ["--config-dir", ".tau"]):
        assert "1 session" in run("--all", *words).stdout
    assert "No sessions found" in run("--all").stderr


def test_tokens_stand_in_where_no_price_was_recorded(tmp_path):
    free = said("assistant", "Done.", usage=usage(0))
    write(tmp_path / "s.jsonl", said("user", block()), free, COMPACTION, free)
    result = run(tmp_path, "--html", tmp_path / "page.html")
    assert "2,020 tokens" in result.stdout
    assert "$" not in result.stdout + (tmp_path / "page.html").read_text()


def test_a_sessions_name_stays_text(tmp_path):
    named = {"type": "session_info", "name": "<script>x</script>\x1b[2J"}
    path = write(tmp_path / "s.jsonl", named, ANSWER)
    result = run(path, "--details", "--html", tmp_path / "page.html")
    assert "<script>x</script>\\x1b[2J" in result.stdout
    assert "<script>" not in (tmp_path / "page.html").read_text()


def test_links_are_followed_copies_count_once_and_a_loop_is_named(tmp_path):
    top, elsewhere = tmp_path / "sessions", tmp_path / "elsewhere"
    for folder in (top, elsewhere):
        folder.mkdir()
    (top / "project").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(top)
    (top / "loop.jsonl").symlink_to(top / "loop.jsonl")
    header = '{"timestamp": "2026-01-01T00:00:00Z", '
    for name, answers in [("one", 1), ("copy", 1), ("gone on", 2)]:
        path = write(elsewhere / f"{name}.jsonl", *[ANSWER] * answers)
        path.write_text(header + path.read_text()[1:])
    result = run(top, "--json")
    report = json.loads(result.stdout)
    assert (report["totals"]["sessions"], report["totals"]["requests"]) == (1, 2)
    assert report["errors"] == [
        {"path": str(top / "loop.jsonl"), "error": "it is a link that loops"}
    ]


@pytest.mark.parametrize(
    ("shown", "tokens"),
    [
        ("A rule.\n" * 100, 200),
        ("A rule.\n" * 100 + "\n[Showing lines 1-100 of 400. Use offset=101 to continue.]", 860),
    ],
    ids=["no frontmatter", "read in part"],
)
def test_a_skill_always_has_a_size(tmp_path, shown, tokens):
    call = {"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "/s/SKILL.md"}}
    asks = {"type": "message", "message": {"role": "assistant", "content": [call]}}
    result = said("toolResult", shown, toolCallId="c", toolName="read")
    path = write(tmp_path / "s.jsonl", asks, result, ANSWER, COMPACTION, ANSWER)
    (skill,) = json.loads(run(path, "--json").stdout)["skills"]
    assert skill["tokens"] == pytest.approx(tokens, abs=5)


def test_the_page_opens_with_the_timeline_and_gives_dollars_in_cents(tmp_path):
    path = write(tmp_path / "s.jsonl", said("user", block()), ANSWER, COMPACTION, ANSWER)
    run(path, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.index("<svg") < page.index("<dl>") < page.index("<table>")
    assert "<li" not in page
    assert {len(cents) for cents in re.findall(r"\$\d+\.(\d+)", page)} == {2}
