"""Note what an outgoing request holds, where the facts do not say so already.

This is the only way to know what the model has had, since any extension can change a request.
"""

from ...fingerprint import Fingerprint
from ...stored import Absent, Seen, Sighting
from ..skill_format import SkillFile, split_blocks
from ..tracking import coverage
from ..tracking.calls import unescaped
from ..tracking.item import Item
from .view import SessionView

BETWEEN_PAGES = "\n[…]\n"


def seen(view: SessionView) -> list[Seen]:
    sightings = [sighting for item in view.items if (sighting := _sighting(view, item))]
    return [Seen(items=sightings)] if sightings else []


def absent(view: SessionView) -> list[Absent]:
    """The audit has neither that day's files nor its settings, so it is told what was decided."""
    reasons = {key: d.reason for key, d in view.decisions.items() if d.action != "present"}
    untracked = (key for key in view.state.shown if key not in view.decisions)
    reasons |= {key: "untracked" for key in untracked if view.state.shown_of(key).is_known}
    return [Absent(reasons=reasons)] if reasons != view.state.absent else []


def _sighting(view: SessionView, item: Item) -> Sighting | None:
    shown = item.shown
    file, had = _whole(view, item) or (None, _reworded(view, item))
    is_newly_registered = item.registered and not shown.registered
    is_new = bool(had) and (shown.had is None or had != shown.had.text)
    is_new |= bool(file) and (file != shown.version.file or shown.version.form == "part")
    is_new |= bool(file or had) and item.is_new_here
    # Only a pruner can now take it out, and that may be made up for at once.
    is_kept = shown.version.at < view.state.compaction.at and view.is_in_a_message(item)
    if is_kept and shown.version.form != "part":
        file = file or shown.version.file
    if not (is_new or is_newly_registered or (is_kept and (file or had))):
        return None
    return Sighting(key=item.key, file=file, had=had, registered=item.registered)


def _whole(view: SessionView, item: Item) -> tuple[Fingerprint | None, str] | None:
    """The version of the file that the request holds word for word, and that text's digest."""
    request, version = view.request, item.shown.version
    if version.form == "filled" and version.shown and _holds(view, version.shown):
        return version.file, version.shown.digest
    current = item.file.fingerprint if isinstance(item.file, SkillFile) else None
    for file in (current, version.file if version.form != "part" else None):
        if file and _holds(view, file):
            _keep_for_edits(view, item, file)
            return file, file.digest
    part, sent = request.restored.get(item.key) or (None, None)
    if not (part and sent and sent.at > version.at and (text := view.texts.get(part.digest))):
        return None
    had = item.shown.had
    if had and had.text == part.digest:
        return None, part.digest
    return text.fingerprint, part.digest  # The file has changed again since the restore was made.


def _holds(view: SessionView, text: Fingerprint) -> bool:
    """The system prompt does not count, since we do not see what a filter makes of it."""
    return view.request.has_restored(text) or view.request.has_in_a_message(text)


def _keep_for_edits(view: SessionView, item: Item, file: Fingerprint) -> None:
    """Beside a filter, the model's edits will have to be applied to this text."""
    if not view.call.can_filter or view.texts.get(file.digest):
        return
    index = view.context.first_holder(file)
    if index is not None and (text := file.taken_from(view.context.messages[index].text)):
        view.texts.keep(SkillFile(text, plain=True))


def _reworded(view: SessionView, item: Item) -> str:
    """The digest of what the model had in place of the file's text; empty if nothing is new."""
    version, file = item.shown.version, item.file
    if not isinstance(file, SkillFile) or version.file != file.fingerprint:
        return ""
    had = item.shown.had
    had = had if had and had.file == file.fingerprint.digest else None
    has_had_it_whole = view.call.can_filter and view.text_to_send(item) is file
    if had and had.at >= version.at and not has_had_it_whole:
        return ""
    if version.form == "part" and (has_had_it_whole or not view.call.can_filter):
        return ""
    if not (messages := view.context.texts_of(version.messages)):
        return ""
    earlier = view.texts.get(had.text) if had and version.form == "part" else None
    pages = [earlier.body] if earlier else []
    together = "\n".join([*pages, *messages])
    if coverage.has_every_line(file.body, together) or file.body in unescaped(together):
        return view.texts.keep(file) if view.call.can_filter else file.fingerprint.digest
    pages = _without_repeats([*pages, *(_passage(item, file, text) for text in messages)])
    text = SkillFile(BETWEEN_PAGES.join(pages), plain=True)
    # A filter that has begun to mask the text replaces it. A pruner that shortens it does not.
    is_shortened = has_had_it_whole and text.lines < file.lines
    return "" if is_shortened or coverage.is_a_stub(file.body, text.body) else view.texts.keep(text)


def _passage(item: Item, file: SkillFile, message: str) -> str:
    """The item's text in one message, without what surrounds it there."""
    for block in split_blocks(message)[0] if "message" in item.shown.loaders else ():
        if block.name == item.name:
            return block.body
    return coverage.passage_like(file.body, SkillFile(message, plain=item.kind == "file").body)


def _without_repeats(pages: list[str]) -> list[str]:
    kept: list[str] = []
    for page in pages:
        if not any(page in known for known in kept):
            kept = [*(known for known in kept if known not in page), page]
    return kept
