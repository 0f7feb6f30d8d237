"""The subcommands of `/skill-reinject`. Running, help and completion follow from SUBCOMMANDS."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple, cast, get_args

from ...protocol import Completion, Completions, Notify
from ...settings import Integration
from ..names import COMMAND
from ..restoring.delivery import Results
from ..restoring.rules import is_in_use
from ..restoring.view import SessionView
from ..services import Diagnostics
from ..text import printable
from ..tracking.item import Item
from . import actions, overview, panel, selection, trust, window_notices
from .format import say, snapshot_text, warn

Run = Callable[[SessionView, str], Results]


class Subcommand(NamedTuple):
    description: str
    run: Run
    # "<…>" must be given, "[…]" may be, and "a|b" is a choice.
    argument: str = ""
    suggestions: Callable[[SessionView], Iterable[str]] = lambda _: ()
    more_help: str = ""


def _show(text: str) -> Results:
    return [Notify(level="info", text=text)]


def _list(view: SessionView, _: str) -> Results:
    return _show(overview.table(view)) if view.items else [say(overview.NOTHING_TRACKED)]


def _settings(view: SessionView, _: str) -> Results:
    if view.host.mode == "tui":
        return [panel.panel(view)]
    return [say("The panel needs Pi's terminal UI. Edit skillReinject in settings.json.")]


def _debug(view: SessionView, _: str) -> Results:
    report = view.state.report
    snapshot = snapshot_text(report.snapshot) if report else say("No snapshot yet.").text
    return _show(f"{snapshot}\n  {overview.delivery(view)}")


def _audit(view: SessionView, argument: str) -> Results:
    if argument not in ("", "details"):
        return [say("audit takes no argument, or the word details.")]
    return _show(view.services.tools.audit(view.host, view.settings, bool(argument)))


def _doctor(view: SessionView, _: str) -> Results:
    session = Diagnostics(
        outlook=view.room.outlook,
        selected_model=view.call.selected_model,
        about_the_server=window_notices.what_the_server_has_shown(view),
        has_foreign_summary=view.state.compaction.is_an_extensions,
        filters=view.disclosure.filters,
        trusted=view.disclosure.trusted,
        filtered_items=[item.name for item in view.items if item.state.is_filtered],
    )
    return _show(view.services.tools.doctor(view.host, view.configuration, session))


def _help(_: SessionView, name: str) -> Results:
    if not name:
        return _show(_usage())
    if not (subcommand := SUBCOMMANDS.get(name)):
        return _typo(f'"{name[:60]}" is not a command.{_nearest(name, SUBCOMMANDS)}')
    heading = f"{COMMAND} {name} {subcommand.argument}".rstrip()
    return _show(f"{heading}: {subcommand.description}. {subcommand.more_help}".rstrip())


def _on_tracked(act: Callable[[SessionView, list[Item]], Results]) -> Run:
    def run(view: SessionView, text: str) -> Results:
        found, unknown = selection.select(text, lambda phrase: selection.tracked(view, phrase))
        in_order = [item for item in view.items if item in found]
        results = act(view, in_order) if found else []
        return [*results, *_not_found("Nothing that is tracked", unknown, _tracked_names(view))]

    return run


def _now(view: SessionView, text: str) -> Results:
    if text:
        return _on_tracked(partial(actions.restore_now, by_name=True))(view, text)
    return actions.restore_now(view, list(filter(is_in_use, view.items)), by_name=False)


def _pin(view: SessionView, text: str) -> Results:
    try:
        found, unknown = selection.select(text, lambda phrase: selection.pinnable(view, phrase))
    except selection.Unpinnable as error:
        return [warn(str(error))]
    # Words of a mistyped path may each be the name of some other file.
    if unknown:
        return _not_found("Nothing was pinned: no skill or file", unknown, _all_names(view))
    return actions.pin(view, found)


def _on_extensions(
    act: Callable[[SessionView, list[str]], Results], choices: Callable[[SessionView], list[str]]
) -> Run:
    def run(view: SessionView, text: str) -> Results:
        known = choices(view)
        found, unknown = selection.select(text, lambda phrase: [phrase] * (phrase in known))
        if not unknown:
            return act(view, found)
        choice = f"Choose from: {', '.join(known)}." if known else "There is none to choose from."
        return [warn(f'Nothing was saved: "{" ".join(unknown)[:80]}" does not fit. {choice}')]

    return run


def _filter_names(view: SessionView) -> list[str]:
    return trust.names_of(view.call.filters)


def _tracked_names(view: SessionView) -> list[str]:
    return [item.name for item in view.items]


def _all_names(view: SessionView) -> list[str]:
    return _tracked_names(view) + [skill.name for skill in view.registry.skills]


_SEVERAL = "It takes several names, and globs such as *-review."
_STATES = """Each row has one of four states, and often a reason:
  in context        The model has it.
  will be restored  It goes to the model with the next request.
  lost              The model lacks it. The remedy is under the table.
  let go            It is not restored, and that is as it should be.
To bring back one that was let go, use now or pin."""
_HOW_TO_DEBUG = (
    'To see a snapshot at each compaction, set "debug": true under skillReinject in settings.json.'
)
# A newcomer needs only so many, and they come first.
FIRST_SUBCOMMANDS = 5
SUBCOMMANDS: dict[str, Subcommand] = {
    "on": Subcommand("restore skills in this session", lambda view, _: actions.switch(view, True)),
    "off": Subcommand(
        "do not restore in this session", lambda view, _: actions.switch(view, False)
    ),
    "list": Subcommand("show what is tracked, and its state", _list, more_help=_STATES),
    "pin": Subcommand(
        "always keep a skill or a file",
        _pin,
        "<name or path>",
        _all_names,
        "It comes back first after any compaction, even when it seems finished. A path keeps any "
        "text file. It takes several, and globs such as *-review or docs/**/*.md. A pin holds "
        "for this session. The setting pinned acts in all, but only once the model has read the "
        "file. For rules from the first request on, use AGENTS.md.",
    ),
    "forget": Subcommand(
        "stop restoring a skill or a file",
        _on_tracked(lambda _, items: actions.forget(items)),
        "<name>",
        _tracked_names,
        f"It is tracked again when it is next used. {_SEVERAL}",
    ),
    "global": Subcommand(
        "set the default for all sessions",
        lambda view, choice: actions.save(view, "enabled", choice == "on"),
        "on|off",
    ),
    "now": Subcommand(
        "restore at once",
        _now,
        "[name]",
        _tracked_names,
        "Alone, it restores all that is lost or changed. With a name, it counts as your loading "
        f"that skill, so it also restores a finished one. {_SEVERAL}",
    ),
    "unpin": Subcommand(
        "undo a pin",
        _on_tracked(actions.unpin),
        "<name>",
        lambda view: [item.name for item in view.items if item.pinned],
        f"With no pin of yours to undo, it overrides the setting pinned. {_SEVERAL}",
    ),
    "trust": Subcommand(
        "say that an extension hides nothing",
        _on_extensions(actions.trust_extensions, _filter_names),
        "<extension names>",
        _filter_names,
        "It then counts as no filter, in all sessions, so skills and pins are sent from disk. "
        "doctor gives the names.",
    ),
    "untrust": Subcommand(
        "undo trust",
        _on_extensions(actions.untrust_extensions, trust.saved),
        "<extension names>",
        trust.saved,
    ),
    "manual": Subcommand(
        "restore after your own /compact, or not",
        lambda view, choice: actions.save(view, "reinjectOnManualCompaction", choice == "on"),
        "on|off",
        more_help="It saves reinjectOnManualCompaction for all sessions.",
    ),
    "status": Subcommand(
        "show the status and the last compaction", lambda view, _: _show(overview.status(view))
    ),
    "settings": Subcommand("open the settings panel", _settings),
    "audit": Subcommand(
        "show what this session lost and gained",
        _audit,
        "[details]",
        lambda _: ["details"],
        "With details, it also shows the cost and each compaction.",
    ),
    "doctor": Subcommand("check the installation and settings", _doctor),
    "clear": Subcommand("stop tracking everything", lambda view, _: actions.clear(view)),
    "reset": Subcommand("follow the settings again", lambda view, _: actions.reset(view)),
    "help": Subcommand("explain a subcommand", _help, "[subcommand]", lambda _: SUBCOMMANDS),
    "integration": Subcommand(
        "choose the delivery for this session",
        lambda _, choice: actions.integrate(cast(Integration, choice)),
        "|".join(get_args(Integration)),
    ),
    "debug": Subcommand("show the last compaction's details", _debug, more_help=_HOW_TO_DEBUG),
}


def run(view: SessionView, text: str) -> Results:
    name, argument = [*text.strip().split(maxsplit=1), "", ""][:2]
    subcommand = SUBCOMMANDS.get(name or "status")
    if not subcommand:
        return _typo(f'"{name[:60]}" is not a command.{_guess_at(view, name, argument)}')
    if not _accepts(subcommand, argument):
        if name == "debug":
            return [say(_HOW_TO_DEBUG)]
        near = _nearest(argument, _arguments(view, subcommand))
        return [say(f"{name} takes {subcommand.argument or 'no argument'}.{near}")]
    return subcommand.run(view, argument)


def _guess_at(view: SessionView, name: str, argument: str) -> str:
    """Suggests what the user may have meant by a subcommand that does not exist."""
    fitting = [key for key, known in SUBCOMMANDS.items() if known.argument or not argument]
    if near := _nearest(name, fitting):
        return near
    # Whoever adds a skill's name to an unknown word most likely wants that skill dropped.
    if argument and selection.tracked(view, argument):
        return f" To stop restoring it, run {COMMAND} forget {argument}"
    return ""


def complete(view: SessionView, text: str) -> Completions:
    text = text.lstrip()
    items = _complete_argument(view, text) if " " in text else _complete_subcommand(text)
    # An open list takes the Enter key, so a finished line must have none.
    is_finished = any(item.value == text for item in items)
    return Completions(items=[] if is_finished else items)


def _complete_subcommand(begun: str) -> list[Completion]:
    items = []
    for name, subcommand in SUBCOMMANDS.items():
        if name.startswith(begun):
            value = name if _accepts(subcommand, "") else f"{name} "
            items.append(Completion(value=value, label=name, description=subcommand.description))
    return items


def _complete_argument(view: SessionView, text: str) -> list[Completion]:
    name, _, rest = text.partition(" ")
    if not (subcommand := SUBCOMMANDS.get(name)):
        return []
    takes_several = "name" in subcommand.argument
    begun = rest.rpartition(" ")[2] if takes_several else rest.lstrip()
    before = text.removesuffix(begun)
    already_given = before.split()[1:]
    return [
        Completion(value=before + argument, label=argument, description="")
        for argument in _arguments(view, subcommand)
        if argument.startswith(begun) and argument not in already_given
    ]


def _accepts(subcommand: Subcommand, argument: str) -> bool:
    if subcommand.argument.startswith("["):
        return True
    if subcommand.argument.startswith("<"):
        return bool(argument)
    return argument in subcommand.argument.split("|")


def _arguments(view: SessionView, subcommand: Subcommand) -> list[str]:
    if "|" in subcommand.argument:
        return subcommand.argument.split("|")
    return list(dict.fromkeys(map(printable, subcommand.suggestions(view))))


def _not_found(nothing: str, unknown: list[str], names: list[str]) -> Results:
    if not unknown:
        return []
    near = get_close_matches(unknown[0][:80].lower(), names, n=1, cutoff=0.5)
    advice = f' Did you mean "{near[0]}"?' if near else ""
    text = f'{nothing} is named "{" ".join(unknown)[:80]}".{advice} See {COMMAND} list'
    return [warn(text)]


def _nearest(typed: str, choices: Iterable[str]) -> str:
    # Nothing undoes `clear`, so it is never suggested.
    harmless = [choice for choice in choices if choice != "clear"]
    near = get_close_matches(typed[:80].lower(), harmless, n=1, cutoff=0.5)
    return f' Did you mean "{near[0]}"?' if near else ""


def _usage() -> str:
    rows = [
        f"  {f'{name} {subcommand.argument}':<37}{subcommand.description}"
        for name, subcommand in SUBCOMMANDS.items()
    ]
    heading = f"Usage: {COMMAND} [subcommand]; alone, it shows the status"
    return "\n".join(
        [heading, *rows[:FIRST_SUBCOMMANDS], "Less often needed:", *rows[FIRST_SUBCOMMANDS:]]
    )


def _typo(text: str) -> Results:
    return _show(f"{say(text).text}\n{_usage()}")
