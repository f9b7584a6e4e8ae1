"""An MCP server that offers the prompts which have one label."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar

from mcp import MCPError, stdio_server, types
from mcp.server.lowlevel import Server

from prompeter.errors import AccessError, DatabaseError, PrompeterError
from prompeter.registry.reads import ReadingRegistry
from prompeter.server.mcp_catalog import Catalog
from prompeter.server.mcp_prompts import rendered

T = TypeVar("T")


def serve(registry: ReadingRegistry, label: str) -> None:
    """Answer on stdin and stdout until the client closes them."""

    async def run() -> None:
        server = build_server(registry, label)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    asyncio.run(run())


def build_server(registry: ReadingRegistry, label: str) -> Server[Any]:
    catalog = Catalog(registry, label)

    async def list_prompts(_context: Any, _params: Any) -> types.ListPromptsResult:
        """Some clients never ask for a second page, so the first holds everything."""
        return types.ListPromptsResult(prompts=await _in_thread(catalog.listing))

    async def get_prompt(_context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        return await _in_thread(lambda: rendered(catalog.get(params.name), params.arguments or {}))

    return Server("prompeter", version=version("prompeter"), on_list_prompts=list_prompts, on_get_prompt=get_prompt)


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except PrompeterError as error:
        code = types.INTERNAL_ERROR if isinstance(error, AccessError | DatabaseError) else types.INVALID_PARAMS
        raise MCPError(code, str(error), {"code": error.code}) from None
