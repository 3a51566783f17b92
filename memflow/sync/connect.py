"""Finding the URL and the key, and loading the libraries of the extra."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memflow.errors import InputError, SyncError
from memflow.home.paths import Home

if TYPE_CHECKING:
    from memflow.sync.space import Space

URL, KEY = "MEMFLOW_SYNC_URL", "MEMFLOW_SYNC_KEY"
_WHAT = {
    URL: "your PostgreSQL connection string",
    KEY: "the key that your other machines have, or for the first machine one from `memflow sync key`",
}


def connect(home: Home, name: str, *, create: bool) -> Space:
    try:
        from memflow.sync.space import Space
    except ImportError as error:
        raise SyncError(
            "Sync needs the postgres extra, hermes-memflow[postgres]. "
            "In a clone, run `uv tool install --force '.[postgres]'` or `pip install '.[postgres]'`."
        ) from error
    from memflow.models import keys  # a home in no space never needs what this loads

    secrets = []
    for variable, value in zip((URL, KEY), keys.lookup_all(home, URL, KEY), strict=True):
        if not value:
            raise InputError(f"{variable} is not set. Set it to {_WHAT[variable]}, {keys.places(home)}.")
        secrets.append(value)
    url, key = secrets
    return Space(url, key, name, create=create)
