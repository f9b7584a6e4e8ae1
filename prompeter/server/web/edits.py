"""Turns the editor's form into a template. This runs in a worker process."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from prompeter import limits
from prompeter.errors import TemplateError
from prompeter.files import json_reader
from prompeter.names import Ref, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.permissions import require
from prompeter.registry.rolled_back import fetch_for_edit
from prompeter.render.values import readable_json
from prompeter.server.bodies import ChangeBody, Linker
from prompeter.server.web.field_kinds import ABSENT
from prompeter.server.web.forms import Form, Submitted
from prompeter.templates.document import model_for

_Version = Annotated[int, Field(ge=0, le=limits.VERSION)]
_EMPTY_JSON = {"boolean": "false", "list": "[]", "object": "{}"}


class EditorForm(Submitted):
    start: str = ""
    """The ref of the version that the edit started from, if there is one."""
    expected: _Version = 0
    """The version that was the latest when the edit began."""
    over: _Version = 0
    """A colleague's newer version, which the author has been shown and wants to save on top of."""
    case: str = ""
    newer_bases: bool = False
    update_dependents: bool = False


class Save(ChangeBody):
    form: EditorForm

    def change(self, linker: Linker) -> changes.Change:
        linked = Edit(self.form, linker).link()
        return changes.Publish({linked.key: linked}, self.form.over or self.form.expected)


class Edit:
    def __init__(self, submitted: EditorForm, linker: Linker) -> None:
        require(linker.user, "editor", "edit a prompt")
        self._submitted, self._linker = submitted, linker
        self.start = linker.backend.lookup(parse_ref(submitted.start)) if submitted.start else None
        self._theirs = self._version(submitted.over)
        self.form = Form.of(submitted, self.start.data if self.start else dict)
        if self.form.view == "form":
            _tidy_inputs(self.form, self.start.data().get("inputs", {}) if self.start else {})

    def _version(self, number: int) -> LinkedTemplate | None:
        ref = parse_ref(self._submitted.name)._replace(version=number)
        return self._linker.backend.lookup(ref) if number else None

    def link(self) -> LinkedTemplate:
        """Return the draft as it would be stored, or raise TemplateError."""
        if self.form.problems:
            raise TemplateError(*self.form.problems)
        data, seen = self.form.data, self._theirs and self._version(self._submitted.expected)
        if self._theirs and seen and model_for(data) is model_for(seen.data()) is model_for(self._theirs.data()):
            data = merged(seen.data(), data, self._theirs.data())
        filters = [name for each in (self.start, self._theirs) if each for name in each.interface.filters]
        (linked,) = self._linker.drafts({self._submitted.name: data}, filters, self._fetch).values()
        return linked

    def _fetch(self, ref: Ref) -> LinkedTemplate:
        """An edit changes only what was typed. Unless its author asks, each base stays at its version."""
        sources = () if self._submitted.newer_bases else filter(None, (self.start, self._theirs))
        links = (link for source in sources for link in source.dependencies.items())
        pinned = {(base.key, parse_ref(target).selector): base for target, base in links}
        if (ref.key, ref.selector) in pinned:
            return pinned[ref.key, ref.selector]
        found = fetch_for_edit(self._linker.backend, self.start.name if self.start else None)(ref)
        return pinned.get((found.key, ref.selector), found)  # The text may name a base by a former name.


def merged(base: Any, mine: Any, theirs: Any) -> Any:
    """Return `mine`, with their changes to each field or message that I have left as it is in `base`."""
    if repr(mine) == repr(base):
        return theirs
    if isinstance(mine, dict) and isinstance(theirs, dict) and (base is ABSENT or isinstance(base, dict)):
        sides: tuple[dict[str, Any], ...] = {} if base is ABSENT else base, mine, theirs
        members = {key: merged(*(side.get(key, ABSENT) for side in sides)) for key in mine | theirs}
        return {key: member for key, member in members.items() if member is not ABSENT}
    if _roles(mine) and _roles(base) == _roles(mine) == _roles(theirs):
        return list(map(merged, base, mine, theirs))
    return mine


def _roles(value: Any) -> list[Any]:
    """Messages are matched by their position, which is safe only while nobody has changed the order of their roles."""
    is_chat = isinstance(value, list) and all(
        isinstance(each, dict) and {"role", "placeholder"} & each.keys() for each in value
    )
    return [each.get("role") for each in value] if is_chat else []


def _tidy_inputs(form: Form, stored: dict[str, Any]) -> None:
    """Give each default its input's type, since a field gives only text, and drop a declaration that was emptied."""
    for name in form.keys("inputs"):
        kind, default = form.get("inputs", name, "type"), form.get(*(path := ("inputs", name, "default")))
        if kind == "string" and isinstance(default, int | float):
            form.put(path, readable_json(default))
        elif kind and kind != "string" and isinstance(default, str):
            with suppress(TemplateError):
                form.put(path, json_reader.load(default or _EMPTY_JSON.get(str(kind), "0")))
        elif form.get("inputs", name) == {} and stored.get(name) != {}:
            del form.data["inputs"][name]
