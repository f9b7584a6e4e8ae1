"""The forms in which the command line and the server give a rendered prompt."""

from typing import Any, Literal

from prompeter.prompt.prompt import Prompt
from prompeter.providers.apis import Api
from prompeter.render.values import Values

Format = Literal["text", "messages", Api]


def render_as(prompt: Prompt, form: Format, inputs: Values) -> Any:
    if form == "text":
        return prompt.render(**inputs)
    return prompt.render_messages(**inputs) if form == "messages" else prompt.request(form, **inputs)
