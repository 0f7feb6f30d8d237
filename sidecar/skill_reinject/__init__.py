"""Puts skills back after the Pi coding agent compacts its context."""

__version__ = "2.0.0"
