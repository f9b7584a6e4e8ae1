"""Reads Semantic Kernel's prompts: `skprompt.txt` with the `config.json` beside it, and the YAML form."""

import re
from collections.abc import Iterator
from typing import Any

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files.entry import Entry, NotATemplateError, SourceFile
from prompeter.files.yaml_reader import as_written, resolve
from prompeter.importers import mustache
from prompeter.importers.conversion import Conversion
from prompeter.importers.fields import Fields
from prompeter.importers.message_tags import has_message_tags, read_message_tags
from prompeter.importers.scalars import PythonPlain, data_of, typed
from prompeter.importers.settings import take_settings
from prompeter.importers.wording import Jinja, Piece, Text, Variable, jinja_tree

_PROMPT, _CONFIG = "skprompt.txt", "config.json"
_OWN_FORMATS = ("semantic-kernel", "handlebars", "liquid")
_AGENT = re.compile(r"\w+_(agent|assistant|responses)")
# Of several opening braces, the last two start the tag. A quoted value may hold braces.
_TAG = re.compile(r"""\{\{(?!\{)(\s*+(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')?+(?:(?!\{\{|\}\}).)*+)\}\}""", re.DOTALL)
_VARIABLE = re.compile(r"\$([A-Za-z0-9_]+)")
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'""", re.DOTALL)
_FUNCTION = re.compile(r"[A-Za-z0-9_]+(\.[A-Za-z0-9_]+)?(?=\s|\Z)")


def claims(file: SourceFile) -> bool:
    if file.path.name.lower() == _PROMPT or _is_config(file):
        return True
    if not isinstance(data := file.data, dict) or "_type" in data or "lc" in data:
        return False
    variables, template = data.get("input_variables"), data.get("template")
    return (
        _is_agent(data)
        or "execution_settings" in data
        or data.get("template_format") in _OWN_FORMATS
        or ("template_format" in data and "template" in data and variables is None)
        or (isinstance(variables, list) and any(isinstance(each, dict) for each in variables))
        or (
            isinstance(template, str)
            and data.keys() <= {"name", "description", "template", "output_variable"}
            and not file.options.syntax
            and _has_kernel_variable(template)
        )
    )


def _has_kernel_variable(text: str) -> bool:
    """A file of ours may hold ``{{$name}}`` too, within a string or a comment of Jinja."""
    if "{%" in text or not re.search(r"\{\{\s*+\$", text):
        return False
    try:
        jinja_tree(text)
    except TemplateError:
        return True
    return False


def _is_config(file: SourceFile) -> bool:
    return file.path.name.lower() == _CONFIG and _neighbour(file, _PROMPT) is not None


def _neighbour(file: SourceFile, name: str) -> str | None:
    """Find a file beside this one in any letter case, as Windows does."""
    return min((path.name for path in file.path.parent.glob("*") if path.name.lower() == name), default=None)


def _is_agent(data: dict[str, Any]) -> bool:
    return "instructions" in data and bool(_AGENT.fullmatch(str(data.get("type"))))


def read(file: SourceFile) -> list[Entry]:
    if _is_config(file):
        raise NotATemplateError(
            Problem(f"these settings are read with the {_PROMPT} beside them.", source=str(file.path))
        )
    conversion = Conversion(file, file.origin())
    if file.data is None:
        config = _neighbour(file, _CONFIG)
        try:
            fields = Fields(config and conversion.companion(config))
            kind, template = fields.text("template_format"), _read_fields(fields, conversion)
        except TemplateError as error:
            raise error.within(str(file.path.with_name(config or _CONFIG))) from None
        text = file.text
    else:
        with conversion.locating():
            if _is_agent(file.data):
                raise TemplateError(
                    "this defines an agent, not a prompt. Put its instructions into a file of their own."
                )
            if "template" not in (fields := Fields(data_of(file, PythonPlain))):
                raise TemplateError(f"these are a Semantic Kernel prompt's settings, with no 'template' or {_PROMPT}.")
            text, kind = fields.text("template"), fields.text("template_format")
            template = _read_fields(fields, conversion)
    with conversion.locating():
        return [conversion.entry(template | _wording(text, kind, conversion), blank_if_missing=True)]


def _read_fields(fields: Fields, conversion: Conversion) -> dict[str, Any]:
    """Take all but the text, in the present form or in the one before version 1."""
    conversion.keep_as_metadata(fields, ["name"])
    variables = [*fields.sections("input_variables"), *fields.section("input").sections("parameters")]
    for variable in variables:
        conversion.declare(
            variable.text("name"),
            default=_default(variable, conversion),
            description=variable.text("description"),
            required=variable.data("is_required") is True,
        )
    services = fields.section("execution_settings")
    chosen = "default" if "default" in services else next(iter(services), "")
    conversion.config = take_settings(services.section(chosen) if chosen else fields.section("completion"))
    for about_the_file in ("schema", "type", "template_format"):
        fields.raw(about_the_file)
    if True in [each.data("allow_dangerously_set_content") for each in (fields, *variables)]:
        conversion.notes.append("a value is only ever text here, so <message> tags in an input start no message.")
    template = {"description": fields.text("description")}
    conversion.note_unread(fields)
    return template


def _default(variable: Fields, conversion: Conversion) -> Any:
    """Ignore a default such as ``no`` or ``0``, as the Python package does. Keep others as written, as .NET does."""
    given = variable.raw("default" if "default" in variable else "defaultValue")
    if resolve(given, typed) == 0:
        name = brief(variable.text("name"))
        conversion.notes.append(
            f"the default of {name} is ignored, as in Python's kernel. Put it in quotes to keep it."
        )
        return None
    return resolve(given, as_written)


def _wording(text: str, kind: str, conversion: Conversion) -> dict[str, Any]:
    if kind in ("", "semantic-kernel"):
        parsed = Text(_pieces(text, conversion))
        _require_other_spellings(parsed, conversion)
    elif kind == "handlebars":
        parsed = mustache.parse(text, "Handlebars", conversion.names)
    elif kind == "jinja2":
        parsed = _jinja(text)
    else:
        message = f"templates in {brief(kind)} cannot be carried over. Rewrite it in Jinja."
        raise TemplateError(Problem(message, ("template_format",)))
    return {"messages": read_message_tags(parsed)} if has_message_tags(text) else {"template": parsed}


def _require_other_spellings(text: Text, conversion: Conversion) -> None:
    """.NET fills ``{{$INPUT}}`` from ``input`` and Python does not, so it must not quietly print nothing here."""
    usual = {name.lower(): name for name in ("input", *conversion.inputs)}
    for name in dict.fromkeys(piece.name for piece in text.pieces if isinstance(piece, Variable)):
        if name not in conversion.inputs and usual.get(name.lower(), name) != name:
            conversion.declare(name, required=True)
            conversion.notes.append(f"letter case counts here, so pass {name!r}, not {usual[name.lower()]!r}.")


def _pieces(text: str, conversion: Conversion) -> Iterator[Piece]:
    done = 0
    for tag in _TAG.finditer(text):
        if not (inside := tag[1].strip()):
            continue
        yield text[done : tag.start()]
        done = tag.end()
        if (name := _VARIABLE.fullmatch(inside)) and (variable := conversion.names.variable(name[1])):
            yield variable
        elif quoted := _QUOTED.fullmatch(inside):
            yield re.sub(r"""\\(["'\\])""", r"\1", quoted[1] or quoted[2] or "")
        else:
            message = (
                f"{brief(tag[0])} calls the plugin function {brief(call[0])}, and a prompt here calls no code. "
                "Call it in your program, and pass the result as a variable such as {{$result}}."
                if (call := _FUNCTION.match(inside))
                else f"{brief(tag[0])} is no variable, quoted text or function, so Semantic Kernel cannot read it."
            )
            raise TemplateError(Problem(message, ("template",), text.count("\n", 0, tag.start()) + 1))
    yield text[done:]


def _jinja(text: str) -> Text:
    """Return Jinja that calls none of the kernel's helpers, and has no statement around its messages."""
    from jinja2 import nodes

    from prompeter.render.jinja.source import GLOBALS

    tree = jinja_tree(text)
    known = {*GLOBALS, *(macro.name for macro in tree.find_all(nodes.Macro)), "caller", "loop"}
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name not in known:
            message = f"{brief(call.node.name)} is a helper or plugin of the kernel, and a prompt here calls no code."
            raise TemplateError(Problem(message, ("template",), call.lineno))
    if not has_message_tags(text):
        return Text([Jinja(text)])
    if "{%" in text or "{#" in text:
        message = "Jinja statements among <message> tags cannot be carried over. Write it as a list of messages."
        raise TemplateError(Problem(message, ("template",)))
    return Text(
        Jinja(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(?s)(\{\{.*?\}\})", text))
    )
