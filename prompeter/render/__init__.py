"""Compiles wording to a function. Knows no template model, file or database."""
