"""Prompts and sets of them: linking, overrides and fitting."""
