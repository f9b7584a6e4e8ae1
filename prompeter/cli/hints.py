"""The next step after an error, in the command line's terms. An error whose code is not listed keeps its own hint."""

import shlex

from prompeter.errors import Problem, PrompeterError, TemplateError, with_hint

# A field in braces is one of the error's details, quoted for the shell.
_FILE_HINTS = {
    "columns_not_found": "Choose them with --name-column and --text-column.",
    "files_differ": "To keep them, export to another folder, or only other prompts. To replace them, pass --force.",
    "syntax_not_stated": "To state it for all files, pass --syntax jinja2, variables or literal.",
    "unknown_filter": "If the application supplies it, name it with --filter.",
    "wrong_encoding": "Save it as UTF-8, or name its encoding with --encoding.",
}
_REGISTRY_HINTS = {
    "approval_required": "Pass --propose to open one.",
    "base_hidden": "To use the other prompt, pass --overwrite.",
    "breaking_change": "Make the new version compatible, or update the callers and pass --force.",
    "cases_conflict": (
        "See the stored cases with `prompeter show NAME --json`, take over what should stay, and then run "
        "`prompeter import FILE.cases.yaml --overwrite`."
    ),
    "cases_damaged": "Restore a backup, or import the file of cases of {name} again with --overwrite.",
    "dump_not_compressed": "To compress it: prompeter db dump | gzip > {path}",
    "file_purged": "Take out of the file what had to be erased. To store it again as it is, pass --overwrite.",
    "files_conflict": (
        "See the difference with `prompeter diff {name} {path}`, take over what should stay, and then add that line "
        "to the file (to a text file's front matter). Or pass --overwrite to let the files win."
    ),
    "label_missing": "Name one with --label.",
    "label_never_set": "`prompeter label list {name}` shows its labels.",
    "label_not_found": "Set it with `prompeter label set`.",
    "label_unused": "`prompeter label list` shows the labels.",
    "model_missing": "Name one with --model, or put 'model' into its config.",
    "name_archived": "Run `prompeter restore {name}` first, or leave it out.",
    "nothing_to_roll_back": "See `prompeter releases {label}`, or choose a version with `prompeter label set`.",
    "registry_damaged": (
        "Restore a backup. Or, if one version's row is gone, move its labels away and `prompeter purge` it by its "
        "number; if a label is wrong, remove it and set it again. `prompeter db verify` lists all damage."
    ),
    "registry_not_found": "Check --db or $PROMPETER_DB, or start one with `prompeter import PATH`.",
    "release_not_found": "`prompeter releases {label}` lists them.",
    "schema_too_old": "Run `prompeter db upgrade`, as the owner of the tables.",
    "version_damaged": (
        "Restore a backup. Or repair it: move its labels away with `prompeter rollback`, `label remove` or "
        "`label set --force`; run `prompeter purge {ref}`, after purging the versions that build on it; "
        "and import its file again. `prompeter db verify` lists all that is damaged."
    ),
    "version_mismatch": "See what changed with `prompeter log {name}`.",
    "version_not_found": "`prompeter log {name}` lists its versions.",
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
