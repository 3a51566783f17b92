"""The proxy variables, as people's systems set them."""

from __future__ import annotations

import ipaddress
import os
from urllib.parse import urlsplit


def accept_plain_socks() -> None:
    """GNOME and Clash write socks://, which the HTTP library knows only as socks5://."""
    for name, value in list(os.environ.items()):
        if name.upper() in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY") and value.startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5", 1)


def bypass_for(url: str) -> dict[str, None]:
    """The HTTP library's `mounts` for this server. What is meant for this machine never goes to a proxy."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        is_local = host == "localhost"
    else:
        is_local = address.is_loopback or address.is_unspecified
    return {f"all://[{host}]" if ":" in host else f"all://{host}": None} if is_local else {}
