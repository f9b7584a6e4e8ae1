"""Reads the Markdown of coding agents: skills, agents, instructions, rules and prompt files."""

import re

from prompeter.errors import quoted
from prompeter.files.entry import Entry, SourceFile
from prompeter.files.template_file import read_text_file
from prompeter.importers.free_settings import without_secrets
from prompeter.templates.document import validate

_FILE_NAME = re.compile(r"skill\.md|.+\.(agent|prompt|instructions|chatmode)\.md|.+\.mdc", re.IGNORECASE)
_AGENT_VARIABLE = re.compile(r"\$ARGUMENTS\b|\$\{(?:input:[^{}\n]{1,80}|selection|selectedText|file|workspaceFolder)\}")
_SETTINGS = ("model", "tools", "allowed-tools")


def claims(file: SourceFile) -> bool:
    return bool(_FILE_NAME.fullmatch(file.path.name))


def read(file: SourceFile) -> list[Entry]:
    entry = read_text_file(file)
    notes = list(entry.notes)
    if variables := list(dict.fromkeys(_AGENT_VARIABLE.findall(file.text))):
        notes.append(
            f"{quoted(variables[:10])} is left for the agent to fill in. For an input here, write {{{{name}}}}."
        )
    if settings := [key for key in _SETTINGS if key in entry.template.metadata]:
        notes.append(f"{quoted(settings)} is for the agent, so it is kept as metadata and is in no request.")
    template = entry.template
    if (metadata := without_secrets(template.metadata, notes)) != template.metadata:
        template = validate(template.model_dump(exclude_unset=True) | {"metadata": metadata})
    return [entry._replace(template=template, notes=notes)]
