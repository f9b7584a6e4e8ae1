"""Writes a module with a typed function per locked prompt.

Names and inputs are users' text: they enter the code only as identifiers made here, or through `repr`.
"""

import keyword
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize

from prompeter.errors import quoted
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.apis import APIS
from prompeter.render.inputs import InputSpec
from prompeter.review.inputs import ignored_inputs

HEADER = "# Written by `prompeter lock types`. Do not edit."

# Everything is imported under a private name, since a prompt may be called `list` or `str`.
_OPENING = '''\
{header}
"""For each locked prompt, `name` returns its text, `name_messages` its messages, and `name_request` a request."""

import builtins as _b
import collections.abc as _abc
import functools as _functools
import pathlib as _pathlib
import typing as _t

import prompeter as _prompeter  # type: ignore[import-not-found, import-untyped, unused-ignore]

_FILTERS: _b.dict[_b.str, _abc.Callable[..., _t.Any]] = {{}}
# Each SDK has its own type for a message, and only Any passes as all of them.
_Messages: _t.TypeAlias = _b.list[_t.Any]
_Request: _t.TypeAlias = _b.dict[_b.str, _t.Any]
_Provider: _t.TypeAlias = _t.Literal[{providers}]
_Item: _t.TypeAlias = _b.str | _abc.Mapping[_b.str, _t.Any] | _prompeter.PromptInput
_Example: _t.TypeAlias = _abc.Mapping[_b.str, _t.Any] | _prompeter.QnAPromptInput


def use_filters(filters: _abc.Mapping[_b.str, _abc.Callable[..., _t.Any]]) -> None:
    """Supply the application's own Jinja filters."""
    _FILTERS.update(filters)
    _lock.cache_clear()


@_functools.cache
def _lock() -> _prompeter.Lock:
    return _prompeter.load_lock(_pathlib.Path(__file__).parent / {lock!r}, filters=_FILTERS)


def _given(inputs: _b.dict[_b.str, _t.Any]) -> _b.dict[_b.str, _t.Any]:
    return {{name: value for name, value in inputs.items() if value is not None}}
'''
_TYPES = {
    "string": "_b.str",
    "integer": "_b.int",
    "number": "_b.float",
    "boolean": "_b.bool",
    "list": "_b.list[_t.Any] | _b.tuple[_t.Any, ...]",
    "object": "_t.Any",
}
_SECTION_TYPES = {
    "user_prompt": "_Item",
    "context_texts": "_b.list[_t.Any] | _b.tuple[_Item, ...]",
    "example_texts": "_abc.Sequence[_Example]",
}
_OURS = {"use_filters", "_b", "_abc", "_functools", "_pathlib", "_t", "_prompeter", "_lock", "_given"}
_OURS |= {"_FILTERS", "_Messages", "_Item", "_Example", "_Request", "_Provider", "_provider", "_result"}


def generate(prompts: list[LinkedTemplate], lock: Path, module: Path) -> str:
    relative = Path(os.path.relpath(lock.absolute(), module.absolute().parent)).as_posix()
    stems = [_identifier(prompt.name) for prompt in prompts]
    claims = Counter([*_OURS, *stems, *(f"{stem}_messages" for stem in stems)])
    functions: list[str] = []
    for prompt, stem in zip(prompts, stems, strict=True):
        # Prompts whose names collide all get a suffix. If one kept the plain name, locking a further prompt could
        # make an existing call render another one.
        contested = claims[stem] > 1 or claims[f"{stem}_messages"] > 1
        unique = f"{stem}_{sha256(prompt.name.encode()).hexdigest()[:6]}"
        # A prompt called `faq_request` keeps that name, and the request function of `faq` gets the suffix. A call
        # that mixes them up fails, since only the latter takes a provider.
        requester = unique if contested or claims[f"{stem}_request"] else stem
        functions += _functions(prompt, unique if contested else stem, f"{requester}_request")
    return "\n\n".join([_OPENING.format(header=HEADER, lock=relative, providers=quoted(APIS)), *functions])


def _functions(prompt: LinkedTemplate, name: str, request_name: str) -> Iterator[str]:
    # The gate lets an ignored input go because callers may still pass it, so the function must still take it.
    read = prompt.interface.inputs
    ignored = [InputSpec(each, required=False) for each in ignored_inputs(prompt) if each not in read]
    specs = sorted([*read.values(), *ignored], key=lambda spec: not spec.required)
    parameters = list(zip(_identifiers([spec.name for spec in specs], set(_OURS)), specs, strict=True))
    sections = prompt.model.kind == "sections"
    signature = "".join(
        f"    {parameter}: {_annotation(spec, sections)}{'' if spec.required else ' | None = None'},\n"
        for parameter, spec in parameters
    )
    required = [f"{spec.name!r}: {parameter}" for parameter, spec in parameters if spec.required]
    optional = ", ".join(f"{spec.name!r}: {parameter}" for parameter, spec in parameters if not spec.required)
    inputs = ", ".join([*required, *([f"**_given({{{optional}}})"] if optional else [])])
    keywords = f"    *,\n{signature}" if parameters else ""
    summary = f"{prompt.ref}: {prompt.model.description}".removesuffix(": ")
    for function, head, call, result in (
        (name, keywords, "render(", "_b.str"),
        (f"{name}_messages", keywords, "render_messages(", "_Messages"),
        (request_name, f"    _provider: _Provider,\n    /,\n{keywords}", "request(_provider, ", "_Request"),
    ):
        opening = f"(\n{head})" if head else "()"
        yield (
            f"def {function}{opening} -> {result}:\n"
            f"    {summary!r}\n"
            f"    _result: {result} = _lock()[{prompt.name!r}].{call}**{{{inputs}}})\n"
            "    return _result\n"
        )


def _annotation(spec: InputSpec, sections: bool) -> str:
    if sections and spec.name in _SECTION_TYPES and spec.type in (None, "list"):
        return _SECTION_TYPES[spec.name]
    return _TYPES[spec.type] if spec.type else "_b.object"


def _identifiers(texts: Iterable[str], taken: set[str]) -> list[str]:
    """Return a different identifier for each text. One that needs no change has first claim on itself."""
    wanted = [(text, _identifier(text)) for text in texts]
    exact = {text for text, identifier in wanted if text == identifier} - taken
    taken |= exact
    chosen = []
    for text, identifier in wanted:
        if text not in exact:
            while identifier in taken:
                identifier += "_"
            taken.add(identifier)
        chosen.append(identifier)
    return chosen


def _identifier(text: str) -> str:
    # Python reads identifiers in NFKC, so two that differ only otherwise would be one.
    word = "".join(letter if f"a{letter}".isidentifier() else "_" for letter in normalize("NFKC", text))
    if word.startswith("__"):
        word = f"x{word}"
    if not word.isidentifier():
        word = f"_{word}"
    return f"{word}_" if keyword.iskeyword(word) else word
