"""Puts the routes together, and describes them in the OpenAPI document."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from prompeter.errors import PrompeterError, brief
from prompeter.server.api import admin, changes, prompts, records, schemas
from prompeter.server.gateway import Gateway, error_response
from prompeter.server.langfuse import routes as langfuse
from prompeter.server.responses import PROBLEM, HttpError, json_response
from prompeter.server.service import Service
from prompeter.server.state import service_of
from prompeter.server.web.pages import check_sender
from prompeter.server.web.screens import (
    account,
    cases,
    editor,
    library,
    managing,
    playground,
    prompt,
    proposals,
    releases,
    reviewing,
    settings,
)

SCREENS = (
    account,
    library,
    prompt,
    managing,
    editor,
    cases,
    playground,
    releases,
    reviewing,
    proposals,
    settings,
)

_DESCRIPTION = """\
A versioned registry of LLM prompt templates. A ref is `name`, `name@3`, `name@production` or `name@sha256:1f3a9c2e`.

Every route needs a token. `x-role` names the least role for one that a viewer may not use.
"""
_FAILURES = {
    400: ("the body is not JSON.", "invalid_request"),
    404: ("there is no such page or route.", "route_not_found"),
    405: ("this route does not take that method.", "method_not_allowed"),
}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            document = super().openapi()
            document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"token": []}]
            for operation in (each for path in document["paths"].values() for each in path.values()):
                failure = operation["responses"]["default"]
                if "langfuse" not in operation["tags"]:
                    failure["content"] = {PROBLEM: failure["content"]["application/json"]}
            for schema in document["components"]["schemas"].values():
                for field in schema.get("properties", {}).values():
                    _describe_default(field)
        return super().openapi()


def _describe_default(field: dict[str, Any]) -> None:
    """Give a default in words. openapi-typescript would make callers pass every field that has the keyword."""
    if "default" in field:
        field["description"] = f"{field.get('description', '')} Default: `{json.dumps(field.pop('default'))}`.".lstrip()


def build_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        await run_in_threadpool(service.stop)

    app = routes(lifespan)
    app.add_middleware(Gateway, service=service)
    return app


def routes(lifespan: Any = None) -> FastAPI:
    """Return the routes alone. They find their service and their user where a `Gateway` has put them."""
    app = _App(
        title="Prompeter",
        version="1",
        description=_DESCRIPTION,
        docs_url=None,  # These two pages would load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"logs": False},  # They would hold what users sent.
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (PrompeterError, HTTPException, RequestValidationError, RecursionError), _answer_error
        ),
        lifespan=lifespan,
    )
    failure: Any = {"default": {"model": schemas.Problem, "description": "An error."}}
    for module in (prompts, records, changes, admin):
        app.include_router(module.router, prefix="/api/v1", responses=failure)
    app.include_router(langfuse.router)
    for screen in SCREENS:
        app.include_router(screen.router, include_in_schema=False, dependencies=[Depends(check_sender)])
    app.add_api_route("/healthz", _health, methods=["GET", "HEAD"], include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("prompeter.server", "static")]))
    return app


async def _health(request: Request) -> Response:
    """A server without its database still answers from memory, so a load balancer must keep it."""
    return json_response({"status": "ok", "database": "unavailable" if service_of(request).tokens.is_failing else "ok"})


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message, code = _FAILURES.get(error.status_code, ("the request cannot be answered.", "invalid_request"))
        error = HttpError(error.status_code, message, code, error.headers)
    elif isinstance(error, RequestValidationError):
        error = HttpError(400, " ".join(map(_describe, error.errors()[:5])), "invalid_request")
    return error_response(request, error)


def _describe(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid" or isinstance(fault.get("input"), bytes):
        return "the body must be JSON, sent with 'Content-Type: application/json'."
    return f"{brief('.'.join(map(str, fault['loc'])))}: {fault['msg']}."
