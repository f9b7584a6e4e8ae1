"""Turns Langfuse's requests into changes. This runs in a worker process."""

from prompeter.errors import InvalidArgumentError
from prompeter.importers.langfuse_prompt import Reference, to_template
from prompeter.names import label_key, name_key
from prompeter.registry import changes
from prompeter.registry.arguments import parse_name, parse_tag
from prompeter.server.bodies import ChangeBody, Linker, label_keys
from prompeter.server.langfuse.schemas import LangfuseNewPrompt


class Create(ChangeBody):
    given: LangfuseNewPrompt

    def change(self, linker: Linker) -> changes.Change:
        given = self.given
        if (given.type == "chat") != isinstance(given.prompt, list):
            raise InvalidArgumentError("a prompt of type 'chat' is a list of messages, and any other is one text.")
        # The SDKs leave Jinja's statements as they stand, so those are text here too.
        template, _ = to_template(given.model_dump(), syntax="variables", ref_of=_ref_of)
        draft = linker.drafts({given.name: template}, ())[name_key(given.name)]
        labels = label_keys([label for label in given.labels or () if label != "latest"])
        return changes.LangfusePublish(draft, labels, None if given.tags is None else list(map(parse_tag, given.tags)))


class AddLabels(ChangeBody):
    name: str
    version: int
    labels: list[str]

    def change(self, linker: Linker) -> changes.Change:
        return changes.LangfuseLabel(parse_name(self.name)._replace(version=self.version), label_keys(self.labels))


def label_or_latest(label: str) -> str:
    return label if label == "latest" else label_key(label)


def _ref_of(reference: Reference) -> str:
    name_key(reference.name)
    return f"{reference.name}@{reference.version or label_or_latest(reference.label or '')}"
