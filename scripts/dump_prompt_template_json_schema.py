"""Prints the JSON Schema of template files, as `prompeter schema` does."""

from prompeter.cli import main

main(["schema"])
