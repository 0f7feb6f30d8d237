"""Entries in, the skills in use out."""
