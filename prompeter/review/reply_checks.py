"""Checks a model's reply against a case, and against the schemas that the request carried."""

from collections.abc import Iterator, Mapping
from typing import Any

from prompeter.errors import brief
from prompeter.providers.calls import Reply, import_extra
from prompeter.render.arguments import strict_json
from prompeter.review.cases import failed_checks
from prompeter.review.replies import response_schema, tools_in
from prompeter.review.schemas import Schema

_MESSAGE_LENGTH = 200


def reply_text(reply: Reply) -> str:
    """Return what a case's checks look at: the text, and a line such as ``get_order({"id": 7})`` for each tool call."""
    return "\n".join(filter(None, [reply.text, *(f"{name}({arguments})" for name, arguments in reply.tool_calls)]))


def reply_failures(reply: Reply, checks: Mapping[str, Any], settings: dict[str, Any]) -> list[str]:
    """Return each way in which a reply fails. `settings` are those of the prompt, with its schema and tools."""
    if reply.refusal:
        return [f"the model did not answer: {brief(reply.refusal)}"]
    text = reply_text(reply)
    failures = [*_schema_failures(reply, settings), *failed_checks("the reply", text, checks)]
    if reply.is_cut_off and (failures or not text or checks.get("lacks")):  # The cut may hide a phrase.
        failures.append("the reply was cut off at the limit on tokens")
    return failures


def _schema_failures(reply: Reply, settings: dict[str, Any]) -> Iterator[str]:
    tools = tools_in(settings)
    for name, arguments in reply.tool_calls:
        if name not in tools:
            yield f"the reply calls {brief(name)}, which is not among the tools"
        elif tools[name].keys() != {"type"} and (fault := _violation(arguments, tools[name])):
            yield f"the call of {name!r} {fault}"
    if not reply.tool_calls and (schema := response_schema(settings)) and (fault := _violation(reply.text, schema)):
        yield f"the reply {fault}"


def _violation(text: str, schema: Schema) -> str | None:
    try:
        value = strict_json(text)
    except (ValueError, RecursionError):
        return "is not JSON"
    jsonschema = import_extra("jsonschema")
    try:
        # With an empty registry, a `$ref` to an address is an error rather than a download.
        validator = jsonschema.Draft202012Validator(schema, registry=import_extra("referencing").Registry())
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except Exception as fault:  # An invalid schema can make the validator raise anything.
        return f"cannot be checked, since its schema is invalid ({brief(str(fault))})"
    return error and f"does not follow its schema at {error.json_path}: {error.message[:_MESSAGE_LENGTH]}"
