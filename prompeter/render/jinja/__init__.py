"""The Jinja syntax. Imported only for a Jinja template.

`source` parses, `syntax_errors` explains why it could not, and `checks` refuses other mistakes.
`analysis` finds the inputs, with `scope` and `branching`. `usages` finds the names in each scope.
`compiler` and `expressions` lower the syntax tree to Python, and `frames` resolves its names.
The compiled code calls `runtime`, `filters`, `operations`, `costs`, `printing` and `sandbox`.
`program` ties them together.
"""
