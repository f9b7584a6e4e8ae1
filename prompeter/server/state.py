"""What a route finds in its request, where the gateway has put it."""

from fastapi import Request

from prompeter.registry.admin import Admin
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.server.callers import user_of
from prompeter.server.service import Service


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


def backend_of(request: Request) -> DatabaseBackend:
    return service_of(request).backend


def admin_of(request: Request) -> Admin:
    user = user_of(request)
    return backend_of(request).admin(user.name, user)
