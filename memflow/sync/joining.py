"""`sync join`, `sync status` and `sync leave`: the steps that the command takes itself, with no worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from memflow.errors import InputError, MemflowError
from memflow.hermes.model import describe_llm
from memflow.home import config
from memflow.home.paths import Home
from memflow.store.memory import generations
from memflow.store.outbox import arrivals, shared
from memflow.store.outbox.shared import Membership
from memflow.store.outbox.write import Outbox
from memflow.store.queue import jobs
from memflow.store.reader import Reader
from memflow.store.sqlite import Connection
from memflow.sync import members
from memflow.sync.connect import connect

DEFAULT_SPACE = "default"


def membership(home: Home) -> Membership | None:
    with closing(Reader(home)) as reader, reader.stores() as stores:
        return shared.membership(stores.outbox)


def unsent(home: Home) -> int:
    with closing(Reader(home)) as reader, reader.stores() as stores:
        member = shared.membership(stores.outbox)
        return shared.count_unsent(stores.outbox, member) if member else 0


def erased_copy(home: Home, name: str | None) -> int:
    """How many rows a join will put in the trash, since they were forgotten here after a leave."""
    with closing(Reader(home)) as reader, reader.stores() as stores:
        forgets = arrivals.erased_copies(stores.outbox, name or DEFAULT_SPACE)
    return sum(len(event.body.ids) for event in forgets)


def check(home: Home, name: str | None, users: Sequence[str]) -> None:
    """Raise what a join would, before anything is changed."""
    before = _checked(home, name, users)
    connect(home, before.space if before else name or DEFAULT_SPACE, create=True).close()


def join(
    home: Home, name: str | None, users: Sequence[str], advance: Callable[[float, float], object]
) -> int:
    """Enter a space, or go on with a join that was cut short, and pull what it has. Returns how many events."""
    settings, before = config.load(home), _checked(home, name, users)
    space = connect(home, before.space if before else name or DEFAULT_SPACE, create=True)
    from memflow.sync.exchange import Exchange  # only once the extra is known to be there

    with closing(space), closing(Outbox(home)) as outbox:
        state = space.log.state(0)
        outbox.create()
        machine = members.machine_id(home)
        if not before:
            home.roster.unlink(missing_ok=True)

            def enter(db: Connection) -> None:
                arrivals.trash_erased_copy(db, space.name)
                members.join(db, space.name, sorted({*users}), machine, *state[:2])

            outbox.change(enter)
        with closing(Exchange(home, outbox, space)) as exchange:
            while not exchange.pull():
                advance(exchange.member().cursor, exchange.head)
            member = exchange.member()
            # A worker is about to start, and another machine's drain should wait for its work from now on.
            starts = settings.worker_autostart
            tasks = jobs.LLM_TASKS if starts and describe_llm(home, settings) else ()
            about = {"users": member.reach, "running": starts, "tasks": tasks, "has_llm": bool(tasks)}
            space.report(machine, member.cursor, about)
    return member.cursor


def _checked(home: Home, name: str | None, users: Sequence[str]) -> Membership | None:
    with closing(Reader(home)) as reader, reader.stores() as stores:
        member, phase = shared.membership(stores.outbox), generations.phase(stores.db)
    if member and (name not in (None, member.space) or (users and {*users} != {*member.users})):
        whom = ", ".join(member.users) or "everyone"
        raise InputError(
            f"This home is in the space {member.space!r}, for {whom}. Run `memflow sync leave`, then join again."
        )
    if not member and phase == "building":
        raise InputError("A replay is running. Wait for it with `memflow drain`, then join.")
    return member


def status(home: Home) -> dict[str, Any] | None:
    """Asks the database. None for a home in no space."""
    if not (member := membership(home)):
        return None
    with closing(connect(home, member.space, create=False)) as space:
        roster = space.roster(machine := members.machine_id(home))
    with closing(Reader(home)) as reader, reader.stores() as stores:
        found = members.sync_status(home, stores.outbox, roster)
    return found and found | {"machine": machine}


def leave(home: Home) -> MemflowError | None:
    """It works offline too. Gives the reason why the space still lists this machine, if it does."""
    if not (member := membership(home)):
        return None
    with closing(Outbox(home)) as outbox:
        outbox.change(members.leave)
    try:
        with closing(connect(home, member.space, create=False)) as space:
            space.control.remove_machine(members.machine_id(home))
    except MemflowError as error:
        return error
    return None
