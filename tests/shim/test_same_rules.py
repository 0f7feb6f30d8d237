"""While the sidecar is down, the shim sends stored restores by rules of its own.

Seeded sessions hold those rules, in without-sidecar.ts and restores.ts, equal to the sidecar's.
"""

import copy
import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from fake_pi import PIS_OWN, FakePi
from harness import toolchain

SKILLS = ("alpha", "beta", "gamma")
BLOCK = re.compile(r"<(skill|reference|file|request)\b[^>]*>\n.*?\n</\1>", re.DOTALL)


def session(chance):
    """Returns a session whose last request may hold restores of every kind."""
    pi = FakePi(window=chance.choice([32_768, 100_000]), maxTokens=chance.choice([700, 32_000]))
    pi.disk.ours["bypassFilters"] = chance.choice([False, False, False, ["masker"]])
    pi.loaded_compaction = PIS_OWN
    pi.request_filter = chance.choice([None, str])
    for name in SKILLS:
        pi.disk.save(f"/skills/{name}/memo.md", f"A memo.\nEnd of {name}'s memo.")
        pi.system_prompt += (
            pi.write(name, f"See memo.md.\n{'r...' * chance.randint(1, 600)}") + "\n"
        )
    pi.disk.save("/project/rules.txt", "Be brief.\nEnd of the rules.")
    steps = [
        lambda: pi.begin(f"{pi.block(chance.choice(SKILLS))}\n\nDo job {chance.random()}."),
        lambda: pi.read(pi.registered[chance.choice(SKILLS)]),
        lambda: pi.read(f"/skills/{chance.choice(SKILLS)}/memo.md"),
        lambda: pi.write_file("/project/plan.md", f"Step {chance.random()}.\nEnd of plan."),
        lambda: pi.write(chance.choice(SKILLS), f"See memo.md. Version {chance.random()}."),
        lambda: pi.command(chance.choice(["pin rules.txt", "now", "forget beta", "pin gamma"])),
        lambda: pi.compact(keep=chance.choice([0, 2]), phase="running"),
        pi.prompt,
    ]
    pi.begin("Start.")
    for step in chance.choices(steps, [3, 2, 2, 1, 1, 2, 2, 1], k=12):
        step()
        pi.request()
    return pi


def sidecars_additions(pi):
    (effect,) = [effect for effect in pi.outbound() if effect.type == "add_to_request"]
    return [addition.model_dump(mode="json") for addition in effect.additions]


def as_the_shim_sees_it(pi):
    request = [{"role": m["role"], "timestamp": m["time"]} for m in pi.context()]
    takers = (n for n, m in enumerate(request) if m["role"] in ("compactionSummary", "user"))
    filters = [name for name in ("result_filter", "request_filter") if getattr(pi, name)]
    return {
        "entries": copy.deepcopy(pi.branch),
        "request": request,
        "start": {"first": 0, "message": next(takers, None)},
        "recipient": {
            "model": pi.model,
            "window": pi.window,
            "projectId": pi.cwd,
            "filters": [{"id": name, "name": "masker"} for name in filters],
        },
    }


def shims_additions(sessions):
    toolchain.link_node_modules()
    command = [toolchain.node(), Path(__file__).with_name("stored-additions.ts")]
    output = subprocess.check_output(
        command, input=json.dumps(sessions), text=True, env=toolchain.environment()
    )
    return json.loads(output)


def blocks_in(additions):
    text = "\n".join(f"{each['beforeSummary']}\n{each['text']}" for each in additions)
    return sorted(found[0] for found in BLOCK.finditer(text))


def test_for_the_same_recipient_the_shim_adds_the_same_text_in_the_same_place():
    sessions = [session(random.Random(seed)) for seed in range(120)]
    expected = list(map(sidecars_additions, sessions))
    assert shims_additions(list(map(as_the_shim_sees_it, sessions))) == expected
    kinds = Counter(block.split()[0] for additions in expected for block in blocks_in(additions))
    assert min(kinds[tag] for tag in ("<skill", "<reference", "<file", "<request>")) >= 5, kinds


def test_for_another_recipient_the_shim_keeps_the_same_stored_texts():
    seen, expected, shrunk = [], [], 0
    for seed in range(120):
        chance = random.Random(seed)
        pi = session(chance)
        before = blocks_in(sidecars_additions(pi))
        changes = [("model", "cloud/model"), ("window", 9_000)]
        # The shim has no settings, so it cannot know that a new extension is trusted by its name.
        changes += [("result_filter", str)] * (not pi.disk.ours["bypassFilters"])
        setattr(pi, *chance.choice(changes))
        seen.append(as_the_shim_sees_it(pi))
        stored = {entry["data"]["number"] for entry in since_the_compaction(pi, "restore")}
        additions = sidecars_additions(pi)
        # The sidecar may make a new restore too, which the shim cannot.
        made = since_the_compaction(pi, "restore")
        new = [e["data"] for e in made if e["data"]["number"] not in stored]
        count = len(additions) - sum(bool(restore["firstLine"]) for restore in new)
        expected.append(blocks_in(additions[:count]))
        shrunk += len(expected[-1]) < len(before)
    assert list(map(blocks_in, shims_additions(seen))) == expected
    assert shrunk > 20
    assert sum(map(bool, expected)) > 10


def since_the_compaction(pi, kind):
    ends = [n for n, entry in enumerate(pi.branch) if entry["type"] == "compaction"]
    entries = pi.branch[max(ends, default=0) :]
    return [entry for entry in entries if entry.get("customType") == f"skill-reinject:{kind}"]
