"""Decide which skills a message of the user or of an extension loaded (SPEC.md, "Tracking").

Pi's own block names its file and holds that file's body. Other loaders leave out the location,
merge skills, fill in arguments, or use no block at all. Each such way is a rule here.
"""

from ...stored import SkillLoad
from ..skill_format import FoundBlock
from .fold import Said, load_of
from .registry import Registry


def loads_in(registry: Registry, said: Said) -> list[SkillLoad]:
    loads = [load for block in said.blocks for load in _loads_in_block(registry, block, said)]
    return loads + _whole_bodies(registry, said.other_text, said.via)


def _loads_in_block(registry: Registry, block: FoundBlock, said: Said) -> list[SkillLoad]:
    location = block.location and registry.resolve(block.location)
    skill = registry.at(location) if location else registry.named(block.name)
    path = block.location or (skill and skill.location)
    if not path:
        return _whole_bodies(registry, block.body, said.via, hint=block.name)
    as_it_says = load_of(block, path, said.via)
    file = registry.file(location or path)
    if file and file.body == block.body:
        return [as_it_says]
    held = _whole_bodies(registry, block.body, said.via, hint=block.name)
    holds_its_own = skill and any(load.location == skill.location for load in held)
    if holds_its_own or (held and not file):
        return held
    # It differs from a file that is older than the message, so the loader made the difference.
    if file and file.changed_at <= said.time:
        return [as_it_says.model_copy(update={"filled_from": file.fingerprint})]
    return [as_it_says, *held]


def _whole_bodies(registry: Registry, text: str, via: str, hint: str = "") -> list[SkillLoad]:
    """In the order of the text. Where one body is part of another, only the larger was loaded."""
    if not text.strip():
        return []
    candidates = registry.mentioned_in(f"{hint} {text}")
    candidates += registry.maybe_quoted_in(text)
    files = [(skill, file) for skill in candidates if (file := registry.file(skill.location))]
    found, rest = [], text
    for skill, file in sorted(files, key=lambda pair: -len(pair[1].body)):
        registry.machine.monitor.still_working()
        if file.body and file.fingerprint.found_in(rest):
            rest = rest.replace(file.body, "\n")
            load = load_of(FoundBlock(skill.name, None, file.body), skill.location, via)
            found.append((text.find(file.body), load))
    return [load for _, load in sorted(found, key=lambda pair: pair[0])]
