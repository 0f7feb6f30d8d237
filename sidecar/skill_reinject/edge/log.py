"""A small log that never holds conversation text."""

import logging
import os
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from ..bootstrap.cache import cache_dir

MAX_BYTES = 128 * 1024


class _SharedFileHandler(RotatingFileHandler):
    """Other sidecars and the shim rotate this file too, and Windows cannot rename an open one."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if self.stream:
            self.stream.close()
            self.stream = None


def log_path() -> str:
    return os.path.join(cache_dir(), "sidecar.log")


def start_log() -> None:
    logging.raiseExceptions = False
    # The libraries' own records can quote what they received.
    logging.getLogger().addHandler(logging.NullHandler())
    with suppress(OSError):
        os.makedirs(cache_dir(), exist_ok=True)
        handler = _SharedFileHandler(log_path(), maxBytes=MAX_BYTES, backupCount=1, delay=True)
        handler.setFormatter(
            logging.Formatter("%(asctime)s [%(process)d] %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        )
        ours = logging.getLogger("skill_reinject")
        ours.addHandler(handler)
        ours.setLevel(logging.INFO)


def where(error: BaseException) -> str:
    """The exception's type and frames. Its message is left out, as it may quote the input."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in reversed(frames))
    return f"{type(error).__name__} at {places}"
