"""What a change does: the release gate and diffs."""
