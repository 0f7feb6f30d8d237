"""The extensions that the user trusts to hide nothing: the list in `bypassFilters`."""

from ...protocol import Filter
from ...settings import Configuration
from ..names import COMMAND
from ..restoring.view import SessionView

SETTING = "bypassFilters"


def how_to(filters: list[Filter]) -> str:
    """Says how to trust these extensions, after a sentence that says that they may filter."""
    if not all(other.can_be_trusted for other in filters):
        return f"If none of yours hides anything, set {SETTING} to true."
    return f"If you know that nothing is hidden: {COMMAND} trust {' '.join(names_of(filters))}"


def names_of(filters: list[Filter]) -> list[str]:
    """Returns each name once, since one package can have several extensions."""
    return list(dict.fromkeys(other.name for other in filters if other.can_be_trusted))


def saved(view: SessionView) -> list[str]:
    """Returns the global list, which the commands write. `true` stands for today's filters."""
    value = _global_value(view.configuration)
    if isinstance(value, list):
        return value
    return names_of(view.call.filters) if value else []


def trusts_all(view: SessionView) -> bool:
    return _global_value(view.configuration) is True


def _global_value(configuration: Configuration) -> bool | list[str]:
    return configuration.only_global().settings.bypass_filters
