"""`memflow embedder`, and when `doctor` suggests it."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from memflow.cli.chores import drained
from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.errors import InputError, MemflowError
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import language, recipes
from memflow.store.queue import state
from memflow.store.reader import Reader

app = typer.Typer()
_NICKNAMES = {"multilingual": recipes.MULTILINGUAL, "default": Settings().embedder_name}
_FOREIGN_ROWS = 3


@command(app)
def embedder(
    caller: Caller,
    model: Annotated[str, "multilingual, default, a hub name or a folder."],
) -> None:
    """Change to a local embedder, and embed everything again."""
    from memflow.models.load import load_embedder

    home = caller.home
    if not model.strip():
        raise InputError("Name a model: multilingual, default, a hub name or a folder.")
    name = _NICKNAMES.get(model.lower(), str(Path(model).resolve()) if Path(model).is_dir() else model)
    # What was set for the old model does not suit the new one.
    changes: dict[str, Any] = dict.fromkeys(language.MODEL_SETTINGS)
    changes |= {"embedding_provider": "local", "embedding_model": name}
    for variable in map(config.variable, changes):
        if os.environ.get(variable):
            raise InputError(f"{variable} is set, and would override the change. Unset it first.")
    settings = config.load(home).replace(**changes)
    try:
        load_embedder(home, settings).embed(["Is the embedder working?"])  # downloads it, with a bar
    except MemflowError as error:
        raise MemflowError(f"{error} Nothing was changed.") from error
    config.save(home, changes)
    say("Recall answers meanwhile, and the worker goes on if you interrupt this.")
    status = drained(caller.whole_home)
    caller.report(status, f"The embedder is now {settings.embedder_name}.")


def advice(home: Home, settings: Settings) -> list[str]:
    """A note, if much of what was said lately is in a language that the embedder does not know."""
    if not recipes.knows_only_english(settings.embedder_name) or settings.embedding_provider == "none":
        return []
    try:
        with closing(Reader(home)) as reader, reader.stores() as stores:
            is_noted = state.get(stores.db, "language")  # then `status` has said it
            share = 0 if is_noted else language.foreign_share(stores.db, _FOREIGN_ROWS)
    except MemflowError as error:
        return [f"The languages of the store were not checked. {error}"]
    if not share:
        return []
    return [
        f"{share:.0%} of the latest memories are not in English, the only language that "
        f"{settings.embedder_name} knows. `memflow embedder multilingual` changes to a multilingual embedder."
    ]
