"""Puts skills back after the Pi coding agent compacts its context."""

__version__ = "4.0.0"
