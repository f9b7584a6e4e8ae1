"""Commented templates to start a new file from."""

from pathlib import Path

from prompeter.errors import ConflictError, InvalidArgumentError
from prompeter.files import yaml_reader
from prompeter.files.disk import write_error
from prompeter.names import JINJA_SUFFIXES, OWN_SUFFIXES, TEXT_SUFFIXES, name_key
from prompeter.render.values import readable_json
from prompeter.templates.base import Kind

_COMMON = """\
description: Say what this prompt is for.
# Any words to find it by. A task, a style and a language among them make its category.
keywords: [draft]
# Settings for the model call, which prompt.request() passes on.
# config:
#   model: your-model
#   max_tokens: 1000
# Defaults, types and descriptions of inputs. An input need not be listed here.
inputs:
  tone:
    default: friendly
"""

_YAML: dict[Kind, str] = {
    "text": """\
# The syntax is jinja2, unless you choose variables, format or literal.
# syntax: jinja2
template: |-
  Summarise the text below in a {{ tone }} tone.

  {{ text }}
""",
    "chat": """\
  history:
    default: []
messages:
  - role: system
    content: You are a {{ tone }} assistant.
  # A list of earlier messages, in any provider's form.
  - placeholder: history
  - role: user
    content: "{{ question }}"
    # The content may also be a list of parts:
    # content:
    #   - {type: text, text: "{{ question }}"}
    #   - {type: image_url, image_url: {url: "{{ photo }}"}}
""",
    "sections": """\
system:
  text: You are a {tone} assistant. Answer from the context.
  # Only the variables listed here are filled in; other braces are text.
  meta_data_vars: [tone]
# Repeated for each of example_texts. Delete it if you have none.
examples:
  question_text:
    text_before: "Question:"
  answer_text:
    text_before: "Answer:"
# Repeated for each of context_texts. Delete it if you have none.
context:
  text_before: "Context:"
  main_text:
    text_before:
      text: "[{#}]"
      numbered: true
      separator: " "
# The frame around user_prompt.
question:
  text_before: "Question:"
""",
}
_TEXT = "Summarise the text below in a {{ tone }} tone.\n\n{{ text }}\n"
_JINJA = """\
{# Another template can extend this one and replace either block. -#}
{% block instructions %}Summarise the text below in a {{ tone }} tone.{% endblock %}

{% block context %}{{ text }}{% endblock %}
"""


def start_file(path: Path, kind: Kind | None = None) -> None:
    """Write a starter of `kind`, or of the kind that suits the suffix. Never replaces a file."""
    name_key(path.stem)
    text = _starter(path.suffix.lower(), kind)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        if path.exists():
            raise ConflictError(f"{path} exists. Edit it, or choose another name.", code="file_exists") from None
        raise write_error(path, error) from None


def _starter(suffix: str, kind: Kind | None) -> str:
    if suffix not in OWN_SUFFIXES:
        raise InvalidArgumentError(f"a template's file ends in one of {', '.join(OWN_SUFFIXES)}.")
    if suffix in (*TEXT_SUFFIXES, *JINJA_SUFFIXES):
        if kind not in (None, "text"):
            raise InvalidArgumentError(f"a {suffix} file holds a text template. Use .yaml for {kind}.")
        return f"---\n{_COMMON}---\n{_TEXT if suffix in TEXT_SUFFIXES else _JINJA}"
    text = _COMMON + _YAML[kind or "chat"]
    return readable_json(yaml_reader.load(text, yaml_reader.scalar), indent=2) + "\n" if suffix == ".json" else text
