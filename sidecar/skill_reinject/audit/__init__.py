"""Audit session files, to show what compaction lost and cost (docs/audit.md)."""
