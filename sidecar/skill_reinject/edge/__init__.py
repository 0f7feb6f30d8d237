"""Where the core meets the machine: the socket, the files and the watcher."""
