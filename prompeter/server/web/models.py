"""Which models the playground may call, and with what request."""

import os
from importlib.util import find_spec
from typing import Any, NamedTuple

from prompeter.errors import InvalidArgumentError, brief
from prompeter.prompt.prompt import Prompt
from prompeter.providers.apis import ANTHROPIC, CHAT, Api
from prompeter.providers.calls import Reply, is_set_up
from prompeter.render.values import copy_containers
from prompeter.review.case_runner import ModelOptions, choose_model
from prompeter.review.replies import settings_for
from prompeter.review.reply_checks import reply_failures
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address
from prompeter.templates.cases import CaseData
from prompeter.templates.model import split_commas

MODELS = "PROMPETER_MODEL"
# With these, a prompt could have a gateway pass the server's key on to another address.
_NEVER_SENT = ("extra_headers", "extra_query")


class Setup(NamedTuple):
    has_packages: bool
    providers: list[Api]
    """Those for which the environment has a key or an address."""
    models: list[str]
    """The only models that may be called. If there are none, any may be."""

    @classmethod
    def of_environment(cls) -> "Setup":
        has_packages = all(map(find_spec, ("anthropic", "jsonschema", "openai")))
        providers = [api for api in (CHAT, ANTHROPIC) if is_set_up(api)]
        return cls(has_packages, providers, split_commas(os.environ.get(MODELS, "")))

    @property
    def is_ready(self) -> bool:
        return self.has_packages and bool(self.providers)


class Call(NamedTuple):
    provider: Api
    request: dict[str, Any]
    settings: dict[str, Any]
    checks: dict[str, Any]


def prepare_call(setup: Setup, prompt: Prompt, model: str, case: CaseData) -> Call:
    if not setup.is_ready:
        raise InvalidArgumentError("no model is set up on this server.", code="model_not_set_up")
    if setup.models and (model := model or setup.models[0]) not in setup.models:
        raise InvalidArgumentError(f"this server does not offer the model {brief(model)}.", code="model_not_offered")
    provider, model = choose_model(prompt, ModelOptions(model=model or None))
    if not is_set_up(provider):  # One provider's API is often the way to the other's models.
        provider = setup.providers[0]
    request = prompt.request(provider, **copy_containers(case.get("inputs", {})))
    sent = {key: value for key, value in request.items() if key not in _NEVER_SENT} | {"model": model}
    if isinstance(extra := sent.get("extra_body"), dict):
        sent["extra_body"] = {key: value for key, value in extra.items() if key not in ("model", "stream")}
    return Call(provider, sent, settings_for(prompt.config, provider), case.get("reply", {}))


def check_reply(db: Address, user: User, reply: Reply, checks: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """This runs in a worker, since a pattern in a schema can take any time."""
    return reply_failures(reply, checks, settings)
