"""How the settings in a config lie over one another, whichever API's words they use.

Here the members of a setting that holds several, such as `output_config`, are settings of their own:
``output_config.effort``.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from prompeter.providers.apis import APIS, CHAT, RESPONSES, Api, Settings

FORMAT = ("response_format", "text.format", "output_config.format")
SYNONYMS = (
    ("max_completion_tokens", "max_output_tokens", "max_tokens"),
    FORMAT,
    ("stop", None, "stop_sequences"),
    ("system", "instructions", "system"),
    ("reasoning_effort", "reasoning.effort", None),
    ("verbosity", "text.verbosity", None),
)
"""The name of one setting in each of `APIS`."""

GROUPS = ("text", "reasoning", "output_config", "extra_body")


def flat(settings: Mapping[str, Any]) -> Settings:
    flattened: Settings = {}
    for key, value in settings.items():
        is_group = key in GROUPS and isinstance(value, Mapping)
        flattened |= {f"{key}.{name}": member for name, member in value.items()} if is_group else {key: value}
    return flattened


def nested(settings: Settings) -> Settings:
    grouped: Settings = {}
    for key, value in settings.items():
        group, dot, name = key.partition(".")
        if dot and group in GROUPS:
            grouped.setdefault(group, {})[name] = value
        else:
            grouped[key] = value
    return grouped


def overlaid(settings: Settings, top: Settings) -> Settings:
    """Lay flat settings over others. Each replaces its synonyms too, and None only removes."""
    others = _without(settings, top)
    merged = {key: value for key, value in (settings | top).items() if key in others or key in top}
    return {key: value for key, value in merged.items() if value is not None}


def _without(settings: Settings, keys: Iterable[str]) -> Settings:
    gone = set(keys)
    groups = {key.partition(".")[0] for key in gone}
    gone |= {name for names in SYNONYMS if not gone.isdisjoint(names) for name in names if name}
    return {k: v for k, v in settings.items() if k not in gone and k not in groups and k.partition(".")[0] not in gone}


def shared_settings(config: Settings) -> Settings:
    return {key: value for key, value in flat(config).items() if key not in APIS and value is not None}


def sections_of(api: Api) -> tuple[Api, ...]:
    """Return the keys of a config under which an API finds settings of its own. The last one wins."""
    return (CHAT, RESPONSES) if api == RESPONSES else (api,)


def changed_config(config: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return a config with other settings. A shared setting wins over what a provider's own key said before."""
    shared = flat({key: value for key, value in changes.items() if key not in APIS})
    if "tools" in shared and not shared["tools"]:  # The APIs refuse these settings where there is no tool.
        shared = dict.fromkeys(("tool_choice", "parallel_tool_calls")) | shared
    changed = nested(overlaid(shared_settings(config), shared))
    for api in APIS:
        before, top = config.get(api), changes.get(api, {})
        if not isinstance(top, Mapping):
            changed |= {} if top is None else {api: top}
        # A None is kept here, since it takes a shared setting away from this provider.
        elif own := _without(flat(before) if isinstance(before, dict) else {}, [*shared, *flat(top)]) | flat(top):
            changed[api] = nested(own)
    return changed
