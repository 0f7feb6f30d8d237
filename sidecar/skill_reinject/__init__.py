"""Puts skills back after the Pi coding agent compacts its context."""

__version__ = "5.0.0"
