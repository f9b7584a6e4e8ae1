"""What an application uses at run time."""

from collections.abc import Iterable
from pathlib import Path

from prompeter.errors import NotFoundError, nearest
from prompeter.files.disk import StrPath
from prompeter.limits import Limits
from prompeter.lock import format
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.prompt.prompt_set import Overrides, PromptSet, Replacements, folder_key
from prompeter.render.values import Filters

DEFAULT_PATH = "prompeter.lock"


def not_locked(message: str, name: str, known: Iterable[str]) -> NotFoundError:
    suggestion = nearest(name, known)
    hint = f"Did you mean {suggestion!r}?" if suggestion else "Check the name, or add it to the lock file."
    return NotFoundError(message, code="not_locked", hint=hint, details={"name": name, "suggestion": suggestion})


class Lock(PromptSet):
    """A read-only mapping from name to prompt."""

    def prompt_set(
        self, folder: str, *, template_overrides: Overrides | None = None, prompts: Replacements | None = None
    ) -> PromptSet:
        """Return the locked prompts below `folder`, as `Registry.prompt_set` does."""
        from prompeter.files.replacements import make_prompt_set
        from prompeter.importers.reading import read_options

        start = folder_key(folder)
        members = {fold(name): prompt for name, prompt in self.items() if fold(name).startswith(start)}
        if not members:
            folders = {name.rpartition("/")[0] for name in self}
            raise not_locked(f"nothing in the folder {folder!r} is locked.", folder, folders)
        return make_prompt_set(folder, members, self._find, read_options(), template_overrides, prompts)

    def _find(self, ref: Ref) -> LinkedTemplate:
        locked = list(map(unwrap, self.values()))
        for prompt in (*locked, *(base for template in locked for base in template.lineage())):
            chosen = (
                not ref.label and ref.version in (None, prompt.version) and prompt.digest.startswith(ref.digest or "")
            )
            if chosen and fold(prompt.name) == ref.key:
                return prompt
        raise not_locked(f"{ref} is not locked.", ref.name, ())


def load_lock(
    path: StrPath = DEFAULT_PATH,
    *,
    filters: Filters | None = None,
    log_level: int | str | None = None,
    limits: Limits | None = None,
) -> Lock:
    """Read a lock file and verify its digests. No database is needed."""
    pins = format.read(Path(path), RenderOptions.of(filters, log_level, limits))
    return Lock(str(path), {prompt.name: Prompt(prompt) for _, prompt in pins.values()})
