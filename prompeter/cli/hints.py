"""The next step after an error, in the command line's terms. An error whose code is not listed keeps its own hint."""

import shlex

from prompeter.errors import Problem, PrompeterError, TemplateError, with_hint

# A field in braces is one of the error's details, quoted for the shell.
_FILE_HINTS = {
    "columns_not_found": "Choose them with --name-column and --text-column.",
    "files_differ": "Pass --force to replace them.",
    "syntax_not_stated": "To state it for all files, pass --syntax jinja2, variables or literal.",
    "unknown_filter": "If the application supplies it, name it with --filter.",
    "wrong_encoding": "Save it as UTF-8, or name its encoding with --encoding.",
}
_REGISTRY_HINTS = {
    "breaking_change": "Make the new version compatible, or update the callers and pass --force.",
}
_LOCK_HINTS = {
    "lock_content_differs": "Check that --db names the right registry, or pass --force.",
    "lock_entry_damaged": "Run `prompeter lock update`, which restores the entry from the registry.",
    "lock_entry_lost": "Lock it again with `prompeter lock add`, or drop it with `prompeter lock remove`.",
    "lock_follows_other": "To follow another ref, run `prompeter lock add {ref}`.",
    "lock_label_unused": "Check the spelling, or release a prompt with `prompeter label set {label} REF`.",
    "lock_malformed": "Restore it with `git checkout`, then repeat the change with `prompeter lock add` or `update`.",
    "lock_not_found": "Start one with `prompeter lock add REF`, or name another with --file.",
    "lock_sides_differ": "Choose one ref for each name with `prompeter lock add REF...`, which finishes the merge.",
    "lock_unmerged": "Run `prompeter lock update`, which keeps the entries of both sides.",
    "module_not_generated": "Choose another file with --output.",
    "not_locked": "Check the name, or lock it with `prompeter lock add`.",
}
HINTS = _FILE_HINTS | _REGISTRY_HINTS | _LOCK_HINTS


def describe_problem(problem: Problem) -> str:
    return str(problem._replace(hint=HINTS.get(problem.code, problem.hint)))


def describe_error(error: PrompeterError) -> str:
    """Return an error's message and the next step. A suggested spelling is a better hint than any command."""
    if isinstance(error, TemplateError):
        return "\n".join(map(describe_problem, error.problems))
    if error.code not in HINTS or error.details.get("suggestion"):
        return str(error)
    arguments = {name: shlex.quote(str(value)) for name, value in error.details.items()}
    return with_hint(error.message, HINTS[error.code].format_map(arguments))
