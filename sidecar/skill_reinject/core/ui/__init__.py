"""The commands, and all that the user reads."""
