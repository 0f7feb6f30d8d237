"""Read one of our entries, of any released version, as today's entries.

Nothing else knows an earlier format. Formats 1 to 3 spoke of paths and stored conclusions, so
converting an entry takes the state up to it.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ... import stored
from ...fingerprint import Fingerprint, fingerprint
from ...protocol import Json
from ...stored import KINDS, PREFIX, VERSION, Absent, Loader, Reason, Stored, Target
from .. import paths
from .state import SessionState

Skipped = Literal["damaged", "newer"]

_BETWEEN_PARTS = 2
_REASONS: dict[str, Reason] = {
    "budget": "no room",
    "unreadable": "file",
    "not-a-skill": "file",
    "unregistered": "file",
    "unverified": "untrusted",
    "user-only": "user only",
    "finished": "finished",
    "compacted": "/compact",
    "carried": "carried",
}
_ACTIONS: dict[str, stored.Action] = {
    "pin": "pin",
    "pin-file": "pin",
    "unpin": "unpin",
    "forget": "forget",
    "revive": "now",
}
# No request holds this message, so the restore goes where any does whose message has gone.
_AT_THE_START = stored.MessageId("compactionSummary", 0)


def load(entry: Json, state: SessionState, by: Loader) -> list[Stored] | Skipped:
    """For a finding, `by` says whose entry it judges."""
    custom_type = entry["customType"]
    data: Any = entry.get("data", entry.get("details"))
    version = data.get("v") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        return "damaged"
    if version > VERSION or (version == VERSION and custom_type not in KINDS):
        return "newer"
    try:
        if version == VERSION:
            return [KINDS[custom_type].model_validate(data)]
        return _convert(custom_type.removeprefix(PREFIX), entry, data, state, by)
    except (AttributeError, KeyError, TypeError, ValueError):
        return "damaged"


def _convert(kind: str, entry: Json, data: Json, state: SessionState, by: Loader) -> list[Stored]:
    match kind:
        case "read":
            return [_read(data, state, by)]
        case "seen":
            bodies = data["bodies"].items()
            return [_seen(stored.Sighting(key=state.key_for(p), file=body) for p, body in bodies)]
        case "choice":
            return _choice(data, state)
        case "verdict":
            return [stored.Dropped(reason="finished", keys=_keys(data["finished"], state))]
        case "handoff":
            return [stored.Handoff(items=[_carried(item) for item in data["skills"]])]
        case "report":
            return _report(data, state)
        case "restore" if data["v"] == 3:
            return _restore(data["parts"], data, state)
        case "restore":
            parts = _parts(_texts_of(entry["content"], data), data)
            return _restore(parts, {"outlastsOff": True, **data}, state)
        case "guard":
            return _restore(_parts(data["parts"], data["details"]), data["details"], state)
        case "undelivered":
            keys = _keys(data["locations"], state)
            return [_absent(state, dict.fromkeys(keys, "not delivered"), ends="not delivered")]
        case "pause":
            return [_pause(data["paused"], state)]
        case "override":
            return _override(stored.Override.model_validate(data | {"v": VERSION}), state)
    return [KINDS[PREFIX + kind].model_validate(data | {"v": VERSION})]


def _keys(locations: Iterable[str], state: SessionState) -> list[str]:
    return list(dict.fromkeys(map(state.key_for, locations)))


def _seen(sightings: Iterable[stored.Sighting]) -> stored.Seen:
    return stored.Seen(items=list(sightings))


def _wish(action: stored.Action, keys: Iterable[str], state: SessionState) -> stored.UserAction:
    def target(key: str) -> Target:
        shown = state.shown_of(key)
        known = Target(key=key, name=shown.name, location=shown.location or key, kind=shown.kind)
        return state.wishes_of(key).target or known

    return stored.UserAction(action=action, items=list(map(target, keys)))


def _absent(
    state: SessionState, reasons: Mapping[str, Reason], ends: Reason | None = None
) -> Absent:
    return Absent(reasons={k: why for k, why in state.absent.items() if why != ends} | {**reasons})


def _read(data: Json, state: SessionState, by: Loader) -> stored.Read:
    loads = [_load(old, state, by) for old in data.get("skills", [])]
    listed = [
        stored.ListedFile(
            key=state.key_for(old["location"]),
            path=paths.relative(old["path"], paths.folder_of(old["location"])) or old["path"],
        )
        for old in data.get("references", [])
    ]
    glances = [
        stored.Glance(key=state.key_for(old["location"]), lines=old["lines"])
        for old in data.get("glances", [])
    ]
    used = _keys(data.get("used", []), state)
    return stored.Read(
        source=data["source"], loads=loads, listed=listed, glances=glances, used=used
    )


def _load(old: Json, state: SessionState, by: Loader) -> stored.Load:
    is_skill = old.get("kind", "skill") == "skill"
    is_trusted = is_skill and (old["registered"] or by == "message")
    version: Json = {"file": old["body"]}
    if old.get("filledFrom"):
        version = {"form": "filled", "file": old["filledFrom"], "shown": old["body"]}
    elif old.get("anchored"):
        version |= {"form": "altered", "shown": old["anchored"]}
    elif old.get("excerpt"):
        version |= {"form": "part", "shown": old["excerpt"]}
    return stored.Load(
        key=state.key_for(old["location"], old["name"] if is_trusted else ""),
        name=old["name"],
        location=old["location"],
        kind="skill" if is_skill else "file",
        via=old["via"],
        by=by,
        registered=is_skill and old["registered"],
        owners=_keys(old.get("owners", []), state),
        **version,
    )


def _choice(data: Json, state: SessionState) -> list[Stored]:
    action, name = data["action"], data.get("name", "")
    if action == "clear":
        return [_wish("forget", {**state.shown, **state.wishes, **state.glances}, state)]
    keys = _keys(data["locations"], state)
    if action == "trust":
        return [_seen(stored.Sighting(key=key, registered=True) for key in keys)]
    if action == "unpin":
        # It both cancelled a pin and overrode the settings, which now takes one each.
        return [_wish("unpin", keys, state)] * 2
    if _ACTIONS[action] != "pin":
        return [_wish(_ACTIONS[action], keys, state)]
    if action == "pin-file":
        files = [Target(key=k, name=name, location=_in_project(k, name), kind="file") for k in keys]
        return [stored.UserAction(action="pin", items=files)]
    kinds = {key: state.shown_of(key).kind for key in keys}
    skills = [Target(key=key, name=name, location=key, kind=kinds[key]) for key in keys]
    return [stored.UserAction(action="pin", items=skills)]


def _in_project(location: str, typed: str) -> str:
    """Format 2 stored a pinned file's full path, and its name as it was typed."""
    inside = typed.removeprefix("./").replace("\\", "/")
    was_relative = location.replace("\\", "/").endswith(f"/{inside}")
    return f"./{inside}" if was_relative else location


def _carried(old: Json) -> stored.Carried:
    is_skill = old["kind"] == "skill"
    return stored.Carried(
        key=old["location"],
        name=old["name"],
        location=old["location"],
        kind="skill" if is_skill else "file",
        loaders=["message" if old["byUser"] else "model"],
        # Only what was trusted came along, but a pin may have been the sole ground for that.
        registered=is_skill and not old["pin"],
        owners=old["owners"],
        wishes=[] if old["pin"] is None else ["pin" if old["pin"] else "unpin"],
    )


def _override(override: stored.Override, state: SessionState) -> list[Stored]:
    if override.key != "enabled" or override.enabled is None:
        return [override]
    dropped = {**state.dropped.get("/compact", {}), **state.dropped.get("carried", {})}
    wishes = [_wish("restore", dropped, state)] if override.enabled else []
    return [override, *wishes, _pause(not override.enabled, state)]


def _pause(paused: bool, state: SessionState) -> Absent:
    restores = (sent.restore for sent in state.sent.values() if not sent.restore.outlasts_off)
    keys = [part.key for restore in restores for part in restore.blocks if paused]
    return _absent(state, dict.fromkeys(keys, "off"), ends=None if paused else "off")


def _report(data: Json, state: SessionState) -> list[Stored]:
    told = [_told(key) for key in data["told"]]
    report = stored.Report.model_validate(data | {"v": VERSION, "told": told})
    held, facts = _keys(data["held"], state), report.snapshot
    reasons: dict[str, Reason] = {}
    for key, shown in state.shown.items():
        if shown.name in facts.finished:
            reasons[key] = "finished"
        elif key in held:
            reasons[key] = "/compact"
        elif shown.name in facts.left_out and facts.delivery_branch == "skip":
            reasons[key] = "off"
        elif shown.name in set(facts.tracked) - {*facts.restored, *facts.left_out, *facts.kept}:
            is_excluded = shown.registered or "message" in shown.loaders
            if is_excluded and key not in state.dropped.get("carried", {}):
                reasons[key] = "excluded"
    return [report, stored.Dropped(reason="/compact", keys=held), Absent(reasons=reasons)]


def _told(key: str) -> str:
    subject, _, rest = key.partition(":")
    return f"{_REASONS.get(subject, subject)}:{rest}"


def _texts_of(content: Any, details: Json) -> list[str]:
    """Format 1 has a list. Format 2 has one string, and lengths in UTF-16 units of two bytes."""
    if not isinstance(content, str):
        return [part["text"] for part in content]
    encoded, start, texts = content.encode("utf-16-le"), 0, []
    for length in details["lengths"]:
        texts.append(encoded[2 * start : 2 * (start + length)].decode("utf-16-le"))
        start += length + _BETWEEN_PARTS
    return texts


def _parts(texts: list[str], details: Json) -> list[Json]:
    """As format 3 has them. The texts are a lead-in, one for each block, and then any notes."""
    lead_in, *rest = texts
    count = len(details["blocks"])
    pairs = zip(details["blocks"], rest[:count], strict=True)
    blocks = [{**block, "kind": "skill", "text": text} for block, text in pairs]
    notes = [{"kind": "note", "text": text} for text in rest[count:]]
    return [{"kind": "note", "text": lead_in}, *blocks, *notes]


def _restore(old_parts: list[Json], details: Json, state: SessionState) -> list[Stored]:
    lead_in, *notes = [part["text"] for part in old_parts if part["kind"] == "note"] or [""]
    blocks = [_block(part, state) for part in old_parts if part["kind"] != "note"]
    texts = {part.key: text for part, text in blocks}
    omitted = [_omission(old, state) for old in details["omitted"]]
    parts, last_note = _with_notes([*(part for part, _ in blocks), *omitted], "\n".join(notes))
    restore = stored.Restore(
        number=max(state.sent, default=-1) + 1,
        lead_in=lead_in,
        parts=parts,
        last_note=last_note,
        window=details["window"],
        request=details["window"],
        after_refusal=details.get("capped", False),
        outlasts_off=details.get("outlastsOff", False),
    )
    still_absent = {key: why for key, why in state.absent.items() if key not in texts}
    return [
        *(stored.Text(digest=part.digest, text=text) for part, text in blocks),
        _wish("restore", texts, state),
        _seen(stored.Sighting(key=key, file=_version(key, texts[key], state)) for key in texts),
        restore,
        stored.Placed(number=restore.number, message=_AT_THE_START),
        Absent(reasons=still_absent | {part.key: part.reason for part in omitted}),
    ]


def _block(old: Json, state: SessionState) -> tuple[stored.Part, str]:
    """The part, and its text without the tags around it."""
    whole, body = old["text"], Fingerprint(*old["body"])
    end = whole.rindex("\n</")
    start = max(0, end - body.length)
    part = stored.Part(
        key=state.key_for(old["trackedAs"][0]),
        name=old["name"],
        role=old["kind"],
        reason="asked" if old["repeat"] else "lost",
        digest=body.digest,
        opening=whole[:start],
        closing=whole[end:],
    )
    return part, whole[start:end]


def _version(key: str, text: str, state: SessionState) -> Fingerprint | None:
    """The file from which a restored text was made. A loader may have filled it in."""
    loaded, restored = state.shown_of(key).version, fingerprint(text)
    return loaded.file if restored == loaded.shown else restored


def _omission(old: Json, state: SessionState) -> stored.Part:
    key = state.key_for(old["location"])
    (target,) = _wish("restore", [key], state).items
    return stored.Part(key=key, name=target.name, role=target.kind, reason=_REASONS[old["reason"]])


def _with_notes(parts: list[stored.Part], notes: str) -> tuple[list[stored.Part], str]:
    """Each line goes to the part that it names, so that `forget` takes it out. Returns the rest."""
    lines, noted = notes.split("\n"), []
    for part in parts:
        own = [line for line in lines if f'"{part.name}"' in line]
        lines = [line for line in lines if line not in own]
        noted.append(part.model_copy(update={"note": "\n".join(own)}))
    return noted, "\n".join(lines)
