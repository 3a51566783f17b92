"""Who may talk to the page's server, and what a browser may do with its answers."""

from __future__ import annotations

from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"  # innerHTML throws, should anyone ever use it
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """The token is in every URL, never in a cookie, which a browser would send to any port of this host."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(Request(scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:  # a foreign name that resolves to loopback
            return "Refused: this is not the host that `memflow ui` serves. Open the URL that it printed."
        if any(origin != f"http://{host}" for origin in request.headers.getlist("origin")):
            return "Refused: the request comes from another site. Open the URL that `memflow ui` printed."
        # Files and routes carry the token as their first segment, so that relative imports inherit it.
        given = request.scope["path"][1:].partition("/")[0] or request.query_params.get("token", "")
        if not compare_digest(given.encode(errors="replace"), self._token):
            return "Refused: the token is missing or wrong. Open the whole URL that `memflow ui` printed."
        return None
