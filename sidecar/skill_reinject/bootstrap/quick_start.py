"""Spare the sidecar an import that is a seventh of its start, for which Pi may be waiting."""

import importlib
import sys
from types import ModuleType

NAME = "importlib.metadata"


def put_off_package_metadata() -> None:
    """websockets imports it and never uses it. If a later release does, it gets the real module."""
    if NAME in sys.modules:
        return
    stand_in = ModuleType(NAME)

    def from_the_real_module(attribute: str) -> object:
        if attribute.startswith("__"):
            raise AttributeError(attribute)  # The import system's own probing is no use.
        if sys.modules[NAME] is stand_in:
            del sys.modules[NAME]
        return getattr(importlib.import_module(NAME), attribute)

    vars(stand_in)["__getattr__"] = from_the_real_module
    sys.modules[NAME] = vars(importlib)["metadata"] = stand_in
