"""Decide which skills a message of the user or of an extension loaded (SPEC.md, "Loads").

Pi's own block names its file and holds that file's body. Other loaders leave out the location,
merge skills, fill in arguments, or use no block at all. Each such way is a rule here.
"""

from typing import NamedTuple

from ...fingerprint import Fingerprint, fingerprint
from ...protocol import RegisteredSkill
from ..skill_format import FoundBlock
from .registry import Registry
from .replay import Said


class Given(NamedTuple):
    skill: RegisteredSkill
    file: Fingerprint
    # The body in the message, if a loader filled it in.
    filled: Fingerprint | None = None


def skills_in(registry: Registry, said: Said, time: float) -> list[Given]:
    blocks = (block for block in said.blocks if block.body)
    in_blocks = [given for block in blocks for given in _in_block(registry, block, time)]
    return in_blocks + _whole_bodies(registry, said.other_text)


def _in_block(registry: Registry, block: FoundBlock, time: float) -> list[Given]:
    location = block.location and registry.resolve(block.location)
    registered = registry.at(location) if location else registry.named(block.name)
    if not (path := location or (registered and registered.location)):
        return _whole_bodies(registry, block.body, hint=block.name)
    skill = registered or RegisteredSkill(name=block.name, location=path)
    as_it_says = Given(skill, fingerprint(block.body))
    file = registry.file(path)
    if file and file.body == block.body:
        return [as_it_says]
    held = _whole_bodies(registry, block.body, hint=block.name)
    if any(given.skill == registered for given in held) or (held and not file):
        return held
    # It differs from a file that is older than the message, so the loader made the difference.
    if file and file.changed_at <= time:
        return [Given(skill, file.fingerprint, filled=as_it_says.file)]
    return [as_it_says, *held]


def _whole_bodies(registry: Registry, text: str, hint: str = "") -> list[Given]:
    """In the order of the text. Where one body is part of another, only the larger was loaded."""
    if not text.strip():
        return []
    candidates = registry.mentioned_in(f"{hint} {text}")
    candidates += registry.maybe_quoted_in(text)
    files = [(skill, file) for skill in candidates if (file := registry.file(skill.location))]
    found, rest = [], text
    for skill, file in sorted(files, key=lambda pair: -len(pair[1].body)):
        registry.services.monitor.still_working()
        if file.fingerprint.found_in(rest):
            rest = rest.replace(file.body, "\n")
            found.append((text.find(file.body), Given(skill, file.fingerprint)))
    return [given for _, given in sorted(found, key=lambda pair: pair[0])]
