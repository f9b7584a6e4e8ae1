"""The Jinja syntax. Imported only for a Jinja template.

`source` parses, `usages` finds the names in each scope, and `checks` refuses mistakes.
`analysis` finds the inputs, with `scope` and `branching`.
`compiler` and `expressions` lower the syntax tree to Python, and `frames` resolves its names.
The compiled code calls `runtime`, `filters`, `operations`, `costs`, `printing` and `sandbox`.
`program` ties them together.
"""
