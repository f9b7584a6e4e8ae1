"""Prompeter beside its peers, and at scale. See docs/performance.md."""
