"""Which models the playground may call, and with what request."""

import os
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

from prompeter.errors import InvalidArgumentError, NotFoundError, brief
from prompeter.prompt.prompt import Prompt
from prompeter.providers.apis import ANTHROPIC, CHAT, SETTINGS, Api
from prompeter.providers.calls import Reply, is_set_up, package_of
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.render.values import copy_containers
from prompeter.review.case_runner import ModelOptions, choose_model
from prompeter.review.cases import prompt_failures
from prompeter.review.replies import settings_for
from prompeter.review.reply_checks import reply_failures
from prompeter.server.tasks import backend_for
from prompeter.server.web.case_forms import CaseForm, stored_case
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address
from prompeter.templates.cases import CaseData
from prompeter.templates.model import split_commas

MODELS = "PROMPETER_MODEL"
# With a header, a query or a setting such as `api_base`, a prompt could have a gateway send the server's key elsewhere.
_EXTRAS = {"extra_headers", "extra_query", "extra_body"}
_SAFE_IN_BODY = (SETTINGS | {"min_p", "repetition_penalty"}) - _EXTRAS - {"model", "stream"}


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

    def choose(self, prompt: Prompt, model: str) -> tuple[Api, str]:
        if not self.is_ready:
            raise InvalidArgumentError("no model is set up on this server.", code="model_not_set_up")
        if self.models and (model := model or self.models[0]) not in self.models:
            message = f"this server does not offer the model {brief(model)}."
            raise InvalidArgumentError(message, code="model_not_offered")
        provider, model = choose_model(prompt, ModelOptions(model=model or None))
        # One provider's API is often the way to the other's models.
        is_reachable = package_of(provider) in map(package_of, self.providers)
        return provider if is_reachable else self.providers[0], model


class Call(NamedTuple):
    provider: Api
    request: dict[str, Any]
    left_out: list[str]
    """The prompt's settings that are not sent."""
    settings: dict[str, Any]
    checks: dict[str, Any]
    failures: list[str]
    """Those of the checks on the prompt's own text."""


def prepare_call(db: Address, user: User, setup: Setup, submitted: CaseForm, is_stored: bool) -> Call:
    """Return the call for the form's first version, with the form's inputs or with those of its stored case."""
    backend = backend_for(db)
    template, case = submitted.versions(backend)[0], _case_to_run(backend, submitted, is_stored)
    provider, model = setup.choose(prompt := Prompt(template), submitted.model.strip())
    whole = prompt.request(provider, **copy_containers(case.get("inputs", {})))
    extra = whole.get("extra_body") or {}
    request = {key: value for key, value in whole.items() if key not in _EXTRAS} | {"model": model}
    request["extra_body"] = {key: value for key, value in extra.items() if key in _SAFE_IN_BODY}
    left_out = sorted((whole.keys() - request.keys()) | (extra.keys() - _SAFE_IN_BODY))
    settings = settings_for(prompt.config, provider)
    return Call(provider, request, left_out, settings, case.get("reply", {}), prompt_failures(template, case))


def _case_to_run(backend: DatabaseBackend, submitted: CaseForm, is_stored: bool) -> CaseData:
    """A case's checks were written for its inputs, so they apply only while those are unchanged."""
    if is_stored:
        return stored_case(backend, submitted.name, submitted.case)
    typed = submitted.new_case("typed")
    with suppress(NotFoundError):
        if (case := stored_case(backend, submitted.name, submitted.case)).get("inputs") == typed.get("inputs"):
            return case
    return typed


def check_reply(db: Address, user: User, reply: Reply, checks: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """This too runs in a worker, since a pattern in a schema can take any time."""
    return reply_failures(reply, checks, settings)
