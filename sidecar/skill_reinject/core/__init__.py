"""The decisions: events in, effects out. Nothing here opens a file or a socket."""
