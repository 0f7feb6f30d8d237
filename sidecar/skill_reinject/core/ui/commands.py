"""The words of `/skill-reinject`: running them, completing them, and helping with a slip."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple, get_args

from ...protocol import Completion, Completions, Effect, Notify
from ...settings import Integration
from ..restoring.view import SessionView
from ..text import printable
from ..tracking.resolve import Skill
from . import actions, overview, panel, wording
from .wording import COMMAND, say

INTEGRATIONS: tuple[Integration, ...] = get_args(Integration)


class Word(NamedTuple):
    argument: str
    description: str


WORDS = {
    "on": Word("", "restore skills in this session"),
    "off": Word("", "do not restore in this session"),
    "reset": Word("", "follow the settings again"),
    "global": Word("on|off", "set the default for all sessions"),
    "list": Word("", "show each tracked skill"),
    "now": Word("[name]", "restore at once"),
    "pin": Word("<name>", "give a skill first claim on the budget"),
    "unpin": Word("<name>", "take that claim away"),
    "forget": Word("<name>", "stop tracking a skill"),
    "clear": Word("", "stop tracking all skills"),
    "settings": Word("", "open the settings panel"),
    "integration": Word("|".join(INTEGRATIONS), "choose the delivery for this session"),
    "debug": Word("", "show the last compaction's snapshot"),
}
USAGE = "\n".join(
    [
        f"Usage: {COMMAND} [word]; alone, it shows the status",
        *(f"  {f'{w} {about.argument}':<37}{about.description}" for w, about in WORDS.items()),
    ]
)


def run(view: SessionView, text: str) -> list[Effect]:
    word, _, argument = " ".join(text.split()).partition(" ")
    match word, argument:
        case (("" | "status"), ""):
            return [_show(overview.status(view))]
        case "help", "":
            return [_show(USAGE)]
        case (("on" | "off"), ""):
            return actions.switch(view, word == "on")
        case "reset", "":
            return actions.reset(view)
        case "global", ("on" | "off"):
            return actions.save(view, "enabled", argument == "on")
        case "list", "":
            listed = view.skills
            return [_show(overview.table(view)) if listed else say(overview.NOTHING_TRACKED)]
        case "clear", "":
            return actions.clear(view)
        case "settings", "":
            if view.host.mode == "tui":
                return [panel.panel(view)]
            return [say("the panel needs Pi's terminal UI. Edit skillReinject in settings.json.")]
        case "debug", "":
            report = view.ledger.report
            return [_show(wording.snapshot(report.snapshot)) if report else say("no snapshot yet.")]
        case "now", "":
            return actions.restore_now(view, [s for s in view.skills if not s.excluded])
        case (("now" | "pin" | "unpin" | "forget"), _) if argument:
            return _on_skill(view, word, argument)
        case "integration", _ if argument in INTEGRATIONS:
            return actions.integrate(INTEGRATIONS[INTEGRATIONS.index(argument)])
    if word not in WORDS:
        return [_slip(f'"{word[:60]}" is not a command.{_nearest(word, WORDS)}')]
    takes = WORDS[word].argument or "no argument"
    return [_slip(f"{word} takes {takes}.{_nearest(argument, _arguments(view, word))}")]


def complete(view: SessionView, text: str) -> Completions:
    word, space, begun = text.lstrip().partition(" ")
    if space:
        items = [
            Completion(value=f"{word} {argument}", label=argument, description="")
            for argument in _arguments(view, word)
            if argument.startswith(begun.lstrip())
        ]
    else:
        items = [
            Completion(
                value=f"{name} " if about.argument and name != "now" else name,
                label=name,
                description=about.description,
            )
            for name, about in WORDS.items()
            if name.startswith(word)
        ]
    # An open list takes the Enter key, so a finished line must have none.
    finished = any(item.value == text.lstrip() for item in items)
    return Completions(items=[] if finished else items)


def _on_skill(view: SessionView, word: str, name: str) -> list[Effect]:
    tracked = [s for s in view.skills if name in (s.name, printable(s.name), s.location)]
    registered = view.registry.named(name)
    if word == "pin" and registered:
        # A stranger's file may have taken the name of one of the user's own skills.
        paths = [
            path for s in tracked if s.location == registered.location for path in s.tracked_as
        ]
        return _pin(view, registered.name, paths or [registered.location])
    if not tracked:
        near = _nearest(name, _arguments(view, word))
        return [
            say(f'no tracked skill is named "{name[:80]}".{near} See {COMMAND} list', "warning")
        ]
    if word == "now":
        return actions.restore_now(view, tracked)
    if word == "pin":
        return _pin_one_of(view, [skill for skill in tracked if skill.trusted] or tracked)
    paths = [path for skill in tracked for path in skill.tracked_as]
    return actions.choose("unpin" if word == "unpin" else "forget", tracked[0].name, paths)


def _pin_one_of(view: SessionView, skills: list[Skill]) -> list[Effect]:
    if len(skills) > 1:
        paths = ", ".join(skill.location for skill in skills)
        return [say(f"several files have that name. Pin one by its path: {paths}", "warning")]
    return _pin(view, skills[0].name, skills[0].tracked_as)


def _pin(view: SessionView, name: str, paths: list[str]) -> list[Effect]:
    effects = actions.choose("pin", name, paths)
    if view.settings.enabled:
        return effects
    return [*effects, say(f"restoring is off. To switch it on, run {COMMAND} on")]


def _arguments(view: SessionView, word: str) -> list[str]:
    if word in ("global", "integration"):
        return WORDS[word].argument.split("|")
    names = [s.name for s in view.skills if word != "unpin" or s.pinned]
    if word == "pin":
        names += [skill.name for skill in view.host.skills]
    takes_a_name = word in WORDS and "name" in WORDS[word].argument
    return list(dict.fromkeys(map(printable, names))) if takes_a_name else []


def _nearest(word: str, choices: Iterable[str]) -> str:
    near = get_close_matches(word[:80].lower(), list(choices), n=1, cutoff=0.5)
    return f' Did you mean "{near[0]}"?' if near else ""


def _show(text: str) -> Notify:
    return Notify(level="info", text=text)


def _slip(text: str) -> Notify:
    return _show(f"{say(text).text}\n{USAGE}")
