"""Beside a filter, find a name and a path for an item that hold nothing which the filter hides.

A filter can mask a word in a path as well as in a text. So we use only words that an outgoing
request has held.
"""

from html import unescape

from ...protocol import Host
from .. import paths
from ..tracking.item import Item
from .had import FilteredRequest


def is_in_system_prompt(words: str, host: Host) -> bool:
    """Whether the last request's system prompt held these words, after every handler."""
    if host.system_messages is None:
        return False
    versions = filter(None, [host.system_prompt, host.system_messages])
    found = [words in version or words in unescape(version) for version in versions]
    return bool(found) and all(found)


def name_and_path(item: Item, request: FilteredRequest) -> tuple[str, str]:
    """Returns a name and a path that the request has held, or two empty texts."""
    path = _path(item, request)
    if not path:
        return "", ""
    if item.has_pin or _is_spelled(item.name, request):
        return item.name, path
    return (paths.short_name(path) if item.kind == "skill" else path), path


def as_the_user_gave_it(item: Item) -> str:
    """Returns the path that the user gave to `pin` or `now`. It goes out unfiltered."""
    return item.location if item.kind == "skill" else item.target.location.removeprefix("./")


def _path(item: Item, request: FilteredRequest) -> str:
    registry, host = request.registry, request.registry.host
    if item.kind == "skill" and is_in_system_prompt(item.location, host):
        return item.location
    models_own = _in_the_models_call(item, request)
    if models_own and not registry.files.exists(registry.resolve(models_own)):
        return models_own  # A filter has changed it, and will change it back in the next call.
    for spelling in (item.location, paths.relative(item.location, host.cwd)):
        if spelling and _is_spelled(spelling, request):
            return spelling
    if models_own:
        return models_own
    in_home = paths.relative(item.location, host.home)
    if in_home and _is_spelled(in_home, request):
        return f"~/{in_home}"  # A command has reached it through $HOME.
    return as_the_user_gave_it(item) if item.has_pin else ""


def _in_the_models_call(item: Item, request: FilteredRequest) -> str | None:
    for copy in reversed(item.state.unobserved or [item.state.copy]):
        index = request.context.index_of(copy.message)
        call = None if index is None else request.context.call_of(index)
        # A `read` of one file can show another, as when an extension appends a skill to it.
        if call and call.path and paths.last_part(call.path) == paths.last_part(item.location):
            return call.path
        if call and call.path and item.kind == "file":
            return call.path
    return None


def _is_spelled(path: str, request: FilteredRequest) -> bool:
    """Whether the request holds each part of the path.

    It seldom holds the whole, since a model changes to a folder first, or starts from the project.
    """
    return all(_is_in_request(part, request) for part in paths.parts(path))


def _is_in_request(word: str, request: FilteredRequest) -> bool:
    if is_in_system_prompt(word, request.registry.host):
        return True
    for message in reversed(request.context.messages):
        if message.ours:
            continue
        if word in message.text:
            return True
        for call in message.calls.values():
            if any(word in argument for argument in call.words):
                return True
    return False
