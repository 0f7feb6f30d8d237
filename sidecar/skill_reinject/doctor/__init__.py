"""Check the installation and the settings, from the command line and from inside Pi."""
