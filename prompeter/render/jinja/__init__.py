"""The Jinja syntax. Imported only for a Jinja template.

`source` parses, `checks` refuses mistakes, and `analysis` finds the inputs, with `scope` and `branching`.
`compiler` and `expressions` lower the syntax tree to Python, and `frames` resolves its names.
The compiled code calls `runtime`, `filters`, `operations`, `printing` and `sandbox`. `program` ties them together.
"""
