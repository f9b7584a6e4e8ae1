"""What the writers of the three APIs' messages share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from prompeter.providers.apis import ANTHROPIC, Api, Settings
from prompeter.providers.history import read_turns
from prompeter.providers.turns import Data, Media, Turn, untranslatable


class Writer(ABC):
    """Collects the messages of one request."""

    __slots__ = ("messages",)

    api: ClassVar[Api]
    plain_roles: ClassVar[tuple[str, ...]] = ("user", "assistant", "system", "developer")
    """The roles whose plain texts the API takes as they are."""

    def __init__(self) -> None:
        self.messages: list[Data] = []

    def extend(self, name: str, items: list[Any], start: int = 0) -> None:
        """Add the items of the list `name`, the first of which has the index `start`."""
        messages, roles = self.messages, self.plain_roles
        for index, item in enumerate(items, start):
            if (
                type(item) is dict
                and len(item) == 2
                and type(text := item.get("content")) is str
                and item.get("role") in roles
                and text
                and not text.isspace()
            ):
                messages.append(item.copy())
            else:
                self.add(item, f"{name}[{index}]")

    def add(self, item: Any, place: str) -> None:
        for turn in read_turns(item, place):
            self.write(turn)

    @abstractmethod
    def write(self, turn: Turn) -> None: ...

    @abstractmethod
    def finish(self) -> Settings:
        """Return the arguments that hold the messages."""

    def file_id(self, media: Media) -> str:
        """Return the id of an upload, unless it is known to be another provider's."""
        file_id = str(media.file_id)
        is_openai, is_anthropic = file_id.startswith("file-"), media.api == ANTHROPIC
        if is_openai if self.api == ANTHROPIC else is_anthropic:
            what = "a file that was uploaded to another provider"
            raise untranslatable(media.place, self.api, what, "Pass its data instead.")
        return file_id
