"""Jinja2 in a sandbox that also bounds time and memory. Imported only for a Jinja template.

`source` parses, and `analysis` finds the inputs, with `scope` and `branching`.
`compiler` routes each operation through `sandbox` and `filters`, which price it with `costs`
and charge it to the `budget`; `program` ties them together.
"""
