"""A template with other settings, which is never stored."""

from collections.abc import Mapping
from typing import Any

from prompeter.errors import InvalidArgumentError, Problem, TemplateError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.checks import config_problems
from prompeter.providers.config import changed_config
from prompeter.templates.document import validate


def configured(linked: LinkedTemplate, settings: Mapping[str, Any]) -> LinkedTemplate:
    """Return a draft that renders like `linked`. A fault that its config had before is left to the request."""
    config = linked.model.config
    try:
        given = validate({"template": "", "config": settings}).config
        model = linked.model.model_copy(update={"config": changed_config(config, given)})
        problems: list[Problem] = config_problems(model.config)
        if problems and (new := [problem for problem in problems if problem not in config_problems(config)]):
            raise TemplateError(*new)
        return linked.with_model(model)
    except TemplateError as error:
        raise InvalidArgumentError(f"{linked.ref}: {error}", code="invalid_config", details=error.details) from None
