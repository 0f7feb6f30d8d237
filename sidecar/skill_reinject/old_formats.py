"""Convert our entries of formats 1 to 4 to today's, as a session is opened.

The session's file is never rewritten. Other modules see only today's entries, though a few must
allow for what those can hold, such as a restore that is a message. Formats 1 to 3 spoke of paths
and stored conclusions, so converting an entry needs the session's state up to that entry.

What those formats say that the model had beside a filter is not carried over: they name no provider
and no filter, and format 4 could hold a text that was pieced together.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import stored
from .core.restoring import prompt_text
from .core.tracking.file_state import NEVER
from .core.tracking.state import SessionState, hint_key, warning_key
from .protocol import Json
from .settings import PiCompaction
from .stored import KINDS, PREFIX, VERSION, Absent, Load, Loader, Part, Seen, Stored, Target

# A text's first characters, its length and its digest.
Fingerprint = Sequence[Any]

_REASONS_BEFORE_4 = {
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
# What the audit of those releases counted as a loss.
_LOSSES = ("not delivered", "excluded", "off", "/compact", "file", "filtered", "no room", "lost")
_HEADINGS = {
    "lost": "restored",
    "pinned": "pinned by the user",
    "carried": "carried over from the session that this one continues",
    "asked": "sent at the user's request",
}
_ACTIONS: dict[str, stored.Action] = {"forget": "forget", "revive": "now"}
# No request holds this message, so the restore goes where any does whose message has gone.
_AT_THE_START = stored.MessageId("compactionSummary", 0)
# Format 2 joined the parts of a restore with an empty line.
_BETWEEN_PARTS = 2


def convert(entry: Json, state: SessionState, by: Loader) -> list[Stored]:
    """For a finding, `by` says whose entry it judges. A damaged entry raises an error."""
    kind = entry["customType"].removeprefix(PREFIX)
    data: Any = entry.get("data", entry.get("details"))
    if kind == "checkpoint":
        return []  # It was only a cache.
    if data["v"] == 4:
        return _from_format_4(kind, data, state)
    return _from_formats_1_to_3(kind, entry, data, state, by)


def _unchanged(kind: str, data: Json) -> Stored:
    return KINDS[PREFIX + kind].model_validate(data | {"v": VERSION})


def _file_fields(file: Fingerprint | None) -> Json:
    return {"file_digest": file[2], "size": file[1]} if file else {}


def _absent(reasons: Mapping[str, str]) -> Seen:
    absent = {key: Absent(reason=why, counts=why in _LOSSES) for key, why in reasons.items()}
    return Seen(absent=absent)


def _target(key: str, state: SessionState) -> Target:
    file = state.file_state(key)
    return Target(key=key, name=file.name, location=file.location or key, kind=file.kind)


def _action(action: stored.Action, keys: Iterable[str], state: SessionState) -> stored.UserAction:
    return stored.UserAction(action=action, items=[_target(key, state) for key in keys])


def _found(files: Mapping[str, Fingerprint], state: SessionState) -> stored.Read:
    """A request held these versions of some files."""
    loads = []
    for key, file in files.items():
        copy = state.file_state(key).copy
        if copy.at == NEVER or copy.form == "part" or copy.file_digest != file[2]:
            loads.append(Load(**_target(key, state).model_dump(), by=None, **_file_fields(file)))
    return stored.Read(loads=loads)


def _handoff(loads: list[Load], actions: Iterable[tuple[stored.Action, Target]]) -> list[Stored]:
    return [
        stored.Read(loads=loads),
        *(stored.UserAction(action=action, items=[target]) for action, target in actions),
        stored.Dropped(reason="carried", keys=[load.key for load in loads]),
    ]


def _report(data: Json, state: SessionState) -> stored.Report:
    told = []
    for old in data["told"]:
        subject, _, key = old.partition(":")
        is_a_hint = subject in ("disk", "done")
        reason = _REASONS_BEFORE_4.get(subject, subject)
        told.append(hint_key(subject, key) if is_a_hint else warning_key(reason, key))
    kept = [key for key, file in state.files.items() if file.name in data["snapshot"]["kept"]]
    return stored.Report.model_validate(data | {"v": VERSION, "told": told, "kept": kept})


def _block(part: Part, state: SessionState) -> Part:
    """Adds what a part with a text has had since format 5."""
    copy = state.file_state(part.key).copy
    added = {
        "file_digest": copy.file_digest if part.digest == copy.filled_digest else part.digest,
        "heading": f"{part.role.capitalize()}s {_HEADINGS[part.reason]}",
        "was_lost": part.reason in ("lost", "carried"),
        "is_asked": part.reason == "asked",
    }
    return part.model_copy(update=added)


# Format 4.


def _from_format_4(kind: str, data: Json, state: SessionState) -> list[Stored]:
    match kind:
        case "read":
            loads = list(map(_load_4, data.get("loads", [])))
            return [stored.Read(source=data["source"], loads=loads, used=data.get("used", []))]
        case "seen":
            files = {item["key"]: item["file"] for item in data["items"] if item.get("file")}
            registered = [item["key"] for item in data["items"] if item.get("registered")]
            return [_found(files, state), Seen(registered=registered)]
        case "placed":
            return [Seen(anchors={data["number"]: data["message"]})]
        case "absent":
            return [_absent(data["reasons"])]
        case "handoff":
            return _handoff_4(data["items"])
        case "restore":
            return [_restore_4(data, state)]
        case "report":
            return [_report(data, state)]
    return [_unchanged(kind, data)]


def _load_4(old: Json) -> Load:
    form = old.get("form", "exact")
    return Load(
        **Target.model_validate(old).model_dump(),
        by=old.get("by", "model"),
        registered=old.get("registered", False),
        owners=old.get("owners", []),
        document=old.get("plan"),
        form="whole" if form in ("exact", "altered", "filled") else form,
        filled_digest=old["shown"][2] if form == "filled" else "",
        **_file_fields(old.get("file")),
    )


def _handoff_4(items: list[Json]) -> list[Stored]:
    loads, actions = [], []
    for old in items:
        for loader in old.get("loaders") or [None]:
            carried = {"by": loader, "form": "carried", "time": old.get("firstTime", 0)}
            loads.append(_load_4(old).model_copy(update=carried))
        actions += [(action, Target.model_validate(old)) for action in old.get("wishes", [])]
    return _handoff(loads, actions)


def _restore_4(data: Json, state: SessionState) -> stored.Restore:
    parts = []
    for old in data["parts"]:
        part = Part.model_validate(old | {"role": "document"} if old["role"] == "plan" else old)
        parts.append(_block(part, state) if part.digest else part)
    needed = data.get("request", 0) + PiCompaction().reserve_tokens
    added = {
        "v": VERSION,
        "firstLine": prompt_text.FIRST_LINE if data["leadIn"] else "",
        "parts": parts,
        "leadIn": prompt_text.lead_in(parts),
        "leastWindow": min(data["window"], needed),
    }
    return stored.Restore.model_validate(data | added)


# Formats 1 to 3.


def _from_formats_1_to_3(
    kind: str, entry: Json, data: Json, state: SessionState, by: Loader
) -> list[Stored]:
    match kind:
        case "read":
            loads = [_load(old, state, by) for old in data.get("skills", [])]
            used = _keys(data.get("used", []), state)
            return [stored.Read(source=data["source"], loads=loads, used=used)]
        case "seen":
            files = {state.key_for(path): body for path, body in data["bodies"].items()}
            return [_found(files, state)]
        case "choice":
            return _choice(data, state)
        case "verdict":
            return [stored.Dropped(reason="finished", keys=_keys(data["finished"], state))]
        case "handoff":
            return _carried(data["skills"])
        case "report":
            return _report_with_conclusions(data, state)
        case "restore" if data["v"] == 3:
            return _restore(data["parts"], data, state)
        case "restore":
            parts = _parts(_texts_of(entry["content"], data), data)
            return _restore(parts, {"outlastsOff": True, **data}, state)
        case "guard":
            return _restore(_parts(data["parts"], data["details"]), data["details"], state)
        case "undelivered":
            undelivered = dict.fromkeys(_keys(data["locations"], state), "not delivered")
            return [_absent(_reasons_but("not delivered", state) | undelivered)]
        case "pause":
            return [_pause(data["paused"], state)]
        case "override":
            return _override(data, state)
    return [_unchanged(kind, data)]


def _keys(locations: Iterable[str], state: SessionState) -> list[str]:
    return list(dict.fromkeys(map(state.key_for, locations)))


def _reasons_but(ended: str, state: SessionState) -> dict[str, str]:
    return {key: absent.reason for key, absent in state.absent.items() if absent.reason != ended}


def _load(old: Json, state: SessionState, by: Loader) -> Load:
    is_skill = old.get("kind", "skill") == "skill"
    is_trusted = is_skill and (old["registered"] or by == "message")
    filled_from = old.get("filledFrom")
    is_a_part = old.get("excerpt") and not filled_from and not old.get("anchored")
    return Load(
        key=state.key_for(old["location"], old["name"] if is_trusted else ""),
        name=old["name"],
        location=old["location"],
        kind="skill" if is_skill else "file",
        by=by,
        registered=is_skill and old["registered"],
        owners=_keys(old.get("owners", []), state),
        form="part" if is_a_part else "whole",
        filled_digest=old["body"][2] if filled_from else "",
        **_file_fields(filled_from or old["body"]),
    )


def _choice(data: Json, state: SessionState) -> list[Stored]:
    action, name = data["action"], data.get("name", "")
    if action == "clear":
        return [_action("forget", state.files, state)]
    keys = _keys(data["locations"], state)
    match action:
        case "trust":
            return [Seen(registered=keys)]
        case "unpin":
            # It both cancelled a pin and overrode the settings, which now takes one each.
            return [_action("unpin", keys, state)] * 2
        case "pin":
            targets = [
                Target(key=k, name=name, location=k, kind=state.file_state(k).kind) for k in keys
            ]
            return [stored.UserAction(action="pin", items=targets)]
        case "pin-file":
            targets = [
                Target(key=key, name=name, location=_in_project(key, name), kind="file")
                for key in keys
            ]
            return [stored.UserAction(action="pin", items=targets)]
    return [_action(_ACTIONS[action], keys, state)]


def _in_project(location: str, typed: str) -> str:
    """Format 2 stored a pinned file's full path, and its name as it was typed."""
    inside = typed.removeprefix("./").replace("\\", "/")
    was_relative = location.replace("\\", "/").endswith(f"/{inside}")
    return f"./{inside}" if was_relative else location


def _carried(items: list[Json]) -> list[Stored]:
    loads = []
    actions: list[tuple[stored.Action, Target]] = []
    for old in items:
        kind: stored.Kind = "skill" if old["kind"] == "skill" else "file"
        target = Target(key=old["location"], name=old["name"], location=old["location"], kind=kind)
        load = Load(
            **target.model_dump(),
            by="message" if old["byUser"] else "model",
            # Only what was trusted came along, but a pin may have been the sole ground for that.
            registered=kind == "skill" and not old["pin"],
            owners=old["owners"],
            form="carried",
        )
        loads.append(load)
        if old["pin"] is not None:
            actions.append(("pin" if old["pin"] else "unpin", target))
    return _handoff(loads, actions)


def _override(data: Json, state: SessionState) -> list[Stored]:
    """Switching on used to bring back all that was held back, with no entry of its own."""
    override = stored.Override.model_validate(data | {"v": VERSION})
    if override.key != "enabled" or override.enabled is None:
        return [override]
    if not override.enabled:
        return [override, _pause(True, state)]
    held = [
        k for k, file in state.files.items() if file.dropped_at.keys() & {"/compact", "carried"}
    ]
    return [override, _action("restore", held, state), _pause(False, state)]


def _pause(paused: bool, state: SessionState) -> Seen:
    if not paused:
        return _absent(_reasons_but("off", state))
    reasons = _reasons_but("", state)
    for sent in state.restores.values():
        if not sent.restore.outlasts_off:
            reasons |= {part.key: "off" for part in sent.restore.blocks}
    return _absent(reasons)


def _report_with_conclusions(data: Json, state: SessionState) -> list[Stored]:
    report = _report(data, state)
    held, snapshot = _keys(data["held"], state), report.snapshot
    unexplained = set(snapshot.tracked) - {*snapshot.restored, *snapshot.left_out, *snapshot.kept}
    reasons = {}
    for key, file in state.files.items():
        if file.name in snapshot.finished:
            reasons[key] = "finished"
        elif key in held:
            reasons[key] = "/compact"
        elif file.name in snapshot.left_out and snapshot.delivery_branch == "skip":
            reasons[key] = "off"
        elif (
            file.name in unexplained
            and file.was_installed_or_typed
            and "carried" not in file.dropped_at
        ):
            reasons[key] = "excluded"
    return [report, stored.Dropped(reason="/compact", keys=held), _absent(reasons)]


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
    blocks = [_part_and_text(part, state) for part in old_parts if part["kind"] != "note"]
    sent = [part for part, _ in blocks]
    omitted = [_omission(old, state) for old in details["omitted"]]
    parts, last_note = _with_notes([*omitted, *sent], "\n".join(notes))
    restore = stored.Restore(
        number=max(state.restores, default=-1) + 1,
        first_line=prompt_text.FIRST_LINE if lead_in else "",
        parts=parts,
        last_note=last_note,
        lead_in=prompt_text.lead_in(parts),
        least_window=details["window"],
        after_refusal=details.get("capped", False),
        outlasts_off=details.get("outlastsOff", False),
    )
    keys = [part.key for part in sent]
    reasons = {key: why for key, why in _reasons_but("", state).items() if key not in keys}
    return [
        *(stored.Text(digest=part.digest, text=text) for part, text in blocks),
        _action("restore", keys, state),
        restore,
        Seen(anchors={restore.number: _AT_THE_START}),
        _absent(reasons | {part.key: part.reason for part in omitted}),
    ]


def _part_and_text(old: Json, state: SessionState) -> tuple[Part, str]:
    """The text is without the tags around it."""
    whole, (_, length, digest) = old["text"], old["body"]
    end = whole.rindex("\n</")
    start = max(0, end - length)
    part = Part(
        key=state.key_for(old["trackedAs"][0]),
        name=old["name"],
        role=old["kind"],
        reason="asked" if old["repeat"] else "lost",
        digest=digest,
        opening=whole[:start],
        closing=whole[end:],
    )
    return _block(part, state), whole[start:end]


def _omission(old: Json, state: SessionState) -> Part:
    target = _target(state.key_for(old["location"]), state)
    reason = _REASONS_BEFORE_4[old["reason"]]
    return Part(key=target.key, name=target.name, role=target.kind, reason=reason)


def _with_notes(parts: list[Part], notes: str) -> tuple[list[Part], str]:
    """Each line goes to the part that it names, so that `forget` takes it out. Returns the rest."""
    lines, noted = notes.split("\n"), []
    for part in parts:
        own = [line for line in lines if f'"{part.name}"' in line]
        lines = [line for line in lines if line not in own]
        noted.append(part.model_copy(update={"note": "\n".join(own)}))
    return noted, "\n".join(lines)
