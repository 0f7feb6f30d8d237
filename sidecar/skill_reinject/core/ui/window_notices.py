"""What the user is told about a model's window, before any compaction."""

from ..names import COMMAND
from ..restoring.view import SessionView
from ..text import digest
from ..tracking.state import hint_key
from . import budget_text, once, server_text
from .once import Line


def new(view: SessionView) -> list[Line]:
    """Returns what the user has not been told yet."""
    if not view.settings.enabled:
        return []
    return [*_about_the_server(view), *_about_values(view), *_about_the_loss(view)]


def what_the_server_has_shown(view: SessionView) -> str:
    """Returns the news about the server's window, or an empty text if there is none."""
    model, shown, declared = view.call.model, view.shown_window, view.declared_window
    if shown and shown.tokens == view.window:
        return server_text.in_use(model, shown, declared)
    if shown:
        return server_text.not_in_use(model, shown, declared)
    return server_text.dropping(model, view.dropping_past) if view.dropping_past else ""


def _about_the_server(view: SessionView) -> list[Line]:
    text, shown = what_the_server_has_shown(view), view.shown_window
    # The largest input of a server that drops keeps changing, and that is no news.
    news = shown.tokens if shown and shown.evidence == "refusal" else "dropping"
    key = hint_key("server", f"{view.call.model} {news}")
    return once.if_new(view, [key], text, warns=True) if text else []


def _about_values(view: SessionView) -> list[Line]:
    """Says that we have changed how Pi compacts. A user hears it once for each model, ever."""
    model, outlook = view.call.model, view.room.outlook
    values = outlook.values
    if "fitted" not in values.sources:
        return []
    change = f"keeps the last {values.keep_recent_tokens:,} tokens at a compaction"
    if values.enabled:
        threshold = outlook.limits.threshold
        change = (
            f"compacts at {threshold:,} tokens and keeps the last {values.keep_recent_tokens:,}"
        )
    text = (
        f"To leave room for skills on {model}, Pi now {change}. To choose for yourself, set "
        "compaction.reserveTokens and compaction.keepRecentTokens in settings.json."
    )
    return once.if_new_to_the_user(view, f"fitted-{digest(model)}", text, warns=False)


def _about_the_loss(view: SessionView) -> list[Line]:
    """Warns of the skills and pins that the next compaction will leave out.

    The warning comes once for each model, and again only for a text that cannot fit even alone.
    """
    outlook, model = view.room.outlook, view.call.model
    left_out = outlook.left_out
    # A compaction's report, or the answer to `pin`, has told the user of these.
    lost = {d.item.name for d in view.decisions.values() if d.is_left_out}
    if all(name in lost for name, _ in left_out):
        return []
    largest_budget = outlook.with_the_least_kept()
    too_large = [name for name, size in left_out if not largest_budget.fits_alone(size)]
    advice = f"To choose what stays: {COMMAND} pin <name>, or {COMMAND} forget <name>."
    if too_large:
        advice += f" {COMMAND} doctor says what would make room."
    keys = [hint_key("will not fit", f"{model} {name}") for name in ["", *too_large]]
    text = f"{budget_text.about_what_will_not_fit(outlook)} {advice}"
    return once.if_new(view, keys, text, warns=True)
