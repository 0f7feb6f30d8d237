"""Pi's entries in, the tracked items out."""
