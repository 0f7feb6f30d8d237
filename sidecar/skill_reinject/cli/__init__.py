"""The `pi-skill-reinject` command. The sidecar never imports it."""
