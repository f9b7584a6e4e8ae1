"""Reads a whole MLflow prompt registry through MLflow's own client."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from prompeter.errors import TemplateError, brief
from prompeter.importers.free_settings import clean_settings
from prompeter.importers.lenient import blank_defaults
from prompeter.importers.mlflow_client import mlflow_client
from prompeter.importers.versions import ForeignVersion, free_labels, free_name
from prompeter.prompt.linking import Draft, link_one, nothing_stored
from prompeter.prompt.options import RenderOptions
from prompeter.render.syntaxes import as_format, has_jinja_statement, split
from prompeter.templates.document import validate

_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)*)\s*\}\}")


def read_mlflow(uri: str, options: RenderOptions) -> tuple[list[ForeignVersion], list[str]]:
    """Return the versions that can be carried over, oldest first per name, and notes on all that cannot."""
    versions: list[ForeignVersion] = []
    notes: list[str] = []
    names: set[str] = set()
    for prompt, stored in _download(uri):
        name = free_name(prompt.name, names, notes)
        labels: set[str] = set()
        # MLflow copies each version's tags to the prompt, so only the others belong to every version.
        of_versions = {key for version in stored for key in version.tags}
        shared = {key: value for key, value in prompt.tags.items() if key not in of_versions}
        for version in stored:
            remarks: list[str] = []
            try:
                template = validate(_convert(prompt.description, shared, version, remarks))
                draft = link_one(Draft(name, template), nothing_stored, options)
            except TemplateError as error:
                lost = f", nor its aliases {', '.join(version.aliases)}" if version.aliases else ""
                remarks = [f"not carried over{lost}: {error}"]
            else:
                created = datetime.fromtimestamp(version.creation_timestamp / 1000, UTC)
                aliases = free_labels(version.aliases, "alias", labels, remarks)
                author, message = version.user_id or "mlflow", version.commit_message or ""
                versions.append(ForeignVersion(draft, int(version.version), author, message, created, aliases))
            notes += [f"{prompt.name}@{version.version}: {remark}" for remark in remarks]
        if not stored:
            notes.append(f"{prompt.name}: not carried over, since it has no version.")
    return versions, notes


def _download(uri: str) -> list[tuple[Any, list[Any]]]:
    with mlflow_client(uri) as client:
        found = []
        for prompt in sorted(_pages(client.search_prompts), key=lambda prompt: prompt.name):
            numbers = sorted(int(version.version) for version in _pages(client.search_prompt_versions, prompt.name))
            # Only this call returns a version's aliases.
            found.append((prompt, [client.get_prompt_version(prompt.name, number) for number in numbers]))
    return found


def _pages(search: Callable[..., Any], *args: str) -> Iterator[Any]:
    page = search(*args, max_results=500)
    yield from page
    while page.token:
        page = search(*args, max_results=500, page_token=page.token)
        yield from page


def _convert(description: str | None, shared_tags: dict[str, str], version: Any, remarks: list[str]) -> dict[str, Any]:
    tags = {key: value for key, value in (shared_tags | version.tags).items() if not key.startswith("_mlflow")}
    config = dict(version.model_config or {})
    config |= config.pop("extra_params", None) or {}
    if provider := config.pop("provider", None):
        tags.setdefault("provider", provider)
    if "model_name" in config:
        config = {"model": config.pop("model_name")} | config
    if version.response_format:
        config["response_format"] = version.response_format
    data: dict[str, Any] = {"description": description, "metadata": dict(sorted(tags.items())), "config": config}
    if version.is_text_prompt:
        data["syntax"], (data["template"],) = _texts([version.template], remarks)
    else:
        data["syntax"], contents = _texts([_content(message, remarks) for message in version.template], remarks)
        data["messages"] = [{"role": m["role"], "content": c} for m, c in zip(version.template, contents, strict=True)]
    if data["syntax"] == "jinja2":
        remarks += blank_defaults(data)
    return clean_settings(data, remarks)


def _content(message: dict[str, Any], remarks: list[str]) -> str:
    content = message.get("content")
    if isinstance(content, list) and all(part.get("type") == "text" for part in content):
        remarks.append("a message's list of text parts is now one text.")
        content = "\n".join(part["text"] for part in content)
    if not isinstance(content, str):
        raise TemplateError("a message holds something other than text.")
    remarks += [f"a message's {key!r} is not carried over." for key in message if key not in ("role", "content")]
    return content


def _texts(texts: list[str], remarks: list[str]) -> tuple[str, list[str]]:
    """Choose the syntax in which the texts mean what they mean to MLflow, and write them in it."""
    if any(map(has_jinja_statement, texts)):  # MLflow then takes every message for Jinja
        return "jinja2", texts
    plain = [_VARIABLE.split(text) for text in texts]
    if plain == [split(text, "variables") for text in texts]:
        return "variables", texts
    for pieces in plain:
        dotted = dict.fromkeys(name for name in pieces[1::2] if "." in name)
        remarks += [f"the input {brief(name)} is now {name.replace('.', '_')!r}." for name in dotted]
        pieces[1::2] = [name.replace(".", "_") for name in pieces[1::2]]
    return "format", list(map(as_format, plain))
