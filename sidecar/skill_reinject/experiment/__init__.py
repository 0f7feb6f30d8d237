"""Run a task with and without compaction, and compare (docs/experiment.md)."""
