"""Puts skills back after the Pi coding agent compacts its context."""

__version__ = "1.0.0"
