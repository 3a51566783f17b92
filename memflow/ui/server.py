"""The page's HTTP server, on loopback."""

from __future__ import annotations

import json
import secrets
import socket
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from memflow.client.handle import Handle
from memflow.errors import InputError, MemflowError, NotFound, describe, logger
from memflow.hermes.hints import as_typed
from memflow.records.scope import OWNER, Scope
from memflow.ui import api, chats, editing, forgetting, knowledge, prompt, subjects  # noqa: F401 - each adds its routes
from memflow.ui.call import ROUTES, Call, Handler
from memflow.ui.guard import Guard

_HOST = "127.0.0.1"
_BODY_BYTES = 1024 * 1024
# Not from `mimetypes`, which on Windows may call a script text/plain.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_WHOLE_HOME = ("health", "retry", "wake")  # routes that count or act on every user's memory


def serve(
    handle: Handle, scope: Scope, port: int, announce: Callable[[str], object], project: str | None = None
) -> None:
    """Run until interrupted. `announce` gets the URL once a connection to it would be accepted."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise MemflowError(
            f"Cannot listen on port {port}: it is in use or reserved. "
            "Choose another with --port, or leave that out to get a free one."
        ) from error
    with listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        config = uvicorn.Config(
            Guard(_application(handle, scope, project, token), token, port),
            access_log=False,  # it would hold the token and every query
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        announce(f"http://{_HOST}:{port}/?token={token}")
        uvicorn.Server(config).run([listener])


def _application(handle: Handle, scope: Scope, project: str | None, token: str) -> ASGIApp:
    static = {file.name: file.read_bytes() for file in (files("memflow.ui") / "static").iterdir()}
    static |= {
        name: as_typed(data.decode()).encode() for name, data in static.items() if name.endswith(".js")
    }
    index = static["index.html"].replace(b"{token}", token.encode())

    async def page(request: Request) -> Response:
        return HTMLResponse(index)

    async def asset(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in static or not (kind := _TYPES.get(PurePath(name).suffix)):
            return PlainTextResponse("There is no such file. Reload the page.", 404)
        return Response(static[name], media_type=kind)

    def route(name: str, answer: Handler, method: str) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                if name in _WHOLE_HOME and scope.user != OWNER:
                    raise NotFound("This concerns every user of the home. Run `memflow ui` with no --user.")
                given = await _body(request) if method == "POST" else dict(request.query_params)
                return _json(await run_in_threadpool(Call(handle, scope, given, project).answer, answer))
            except Exception as error:  # noqa: BLE001 - told to the page; a traceback could quote memory text
                status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, InputError) else 500
                if status == 500:
                    logger.error("memflow: %s", describe(error))
                return _json({"error": describe(error)}, status)

        return Route(f"/{token}/api/{name}", endpoint, methods=[method])

    return Starlette(
        routes=[
            Route("/", page),
            Route(f"/{token}/static/{{name}}", asset),
            *(route(name, answer, method) for (method, name), answer in ROUTES.items()),
        ]
    )


async def _body(request: Request) -> dict[str, object]:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > _BODY_BYTES:
            raise InputError(f"The request is over {_BODY_BYTES:,} bytes. Shorten the text.")
    try:
        body = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError("The request's body is not JSON. Send one JSON object.") from error
    if not isinstance(body, dict):
        raise InputError("The request's body must be a JSON object.")
    return body


def _json(document: object, status: int = 200) -> Response:
    return Response(json.dumps(document), status, media_type="application/json")
