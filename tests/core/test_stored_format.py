"""What users have stored opens whole. The fixture is never rewritten; a new format adds another."""

import json
from pathlib import Path

from paper_pi import PaperPi, held
from skill_reinject import stored

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.jsonl"


def test_format_1():
    pi = PaperPi(enabled=False, maxTokens=300)
    for name in ("alpha", "beta", "gamma"):
        pi.write(name)
    pi.write("large", "Rule. " * 300)
    pi.write("stranger", folder="/project", register=False)
    pi.branch = [json.loads(line) for line in FIXTURE.read_bytes().splitlines()[1:]]
    pi.overrides = [e for e in pi.branch if e.get("customType") == stored.Override.custom_type]
    assert {e["customType"] for e in pi.branch if "customType" in e} == set(stored.KINDS)
    stored_entries = len(pi.branch)

    request = pi.request(prune=3)
    assert request[0] == "\n".join(pi.last("guard")["data"]["parts"])
    assert [held(request, name) for name in ("alpha", "beta", "gamma", "large")] == [1, 1, 0, 0]
    assert (len(pi.branch), pi.notices) == (stored_entries, [])
    assert "enabled: on (session)\n  delivery: defer" in pi.command("")
    assert [" ".join(row.split()) for row in pi.command("list").splitlines()[1:]] == [
        "alpha /skill 8 in context, pinned",
        "stranger read 10 left out, only read",
        "beta read 8 in context",
        "large /skill 456 left out",
    ]
    assert pi.session.ledger.skills[1].references == ("/skills/beta/hosts.md",)
