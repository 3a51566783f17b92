"""The audit page: `memflow ui`. docs/ui.md describes it."""
