"""Puts skills back after the Pi coding agent compacts its context."""

__version__ = "3.0.0"
