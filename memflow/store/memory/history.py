"""How facts replace one another. Facts joined by replacements form one history, ordered by when each was said."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC
from itertools import pairwise

from memflow.records import validity
from memflow.records.events import stable_id
from memflow.records.rows import AGENT, LIVE, Memory, Replacement
from memflow.store.memory import memories
from memflow.store.memory.memories import SELECT
from memflow.store.sqlite import LIST, Connection, listed

_SAME_INSTANT_S = 1e-3  # a correction has its fact's time, give or take what sync does to order two
_MEMBERS = f"""WITH RECURSIVE reached (member) AS (
        SELECT id FROM memories WHERE id = ? AND shelf = 0
        UNION SELECT other.id FROM reached
        JOIN changes ON (fact = member OR target = member) AND how != 'close' AND changes.shelf = 0
        JOIN memories AS other ON other.id = iif(fact = member, target, fact) AND +other.shelf = 0
    ) {SELECT} WHERE id IN reached"""


def order(fact: Memory) -> tuple[float, bool, int]:
    """When it was said. Among equals, when it was stored; a pending row comes last."""
    return fact.at, fact.num < 0, fact.num


def add(db: Connection, replacement: Replacement) -> None:
    if replacement.fact != replacement.target:
        db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?)", replacement)


def replacements(db: Connection, ids: Iterable[str]) -> list[Replacement]:
    wanted = listed(ids)
    query = f"SELECT * FROM changes WHERE fact IN {LIST} UNION SELECT * FROM changes WHERE target IN {LIST}"
    return list(map(Replacement._make, db.execute(query, (wanted, wanted))))


def corrections(db: Connection, id: str) -> list[Memory]:
    query = f"{SELECT} WHERE id IN (SELECT fact FROM changes WHERE target = ? AND how = 'edit')"
    return memories.fetch(db, query, id)


def everything(db: Connection) -> list[Replacement]:
    return list(map(Replacement._make, db.execute("SELECT * FROM changes")))


def members(db: Connection, id: str) -> list[Memory]:
    """The live facts of one history, oldest first."""
    return sorted(memories.fetch(db, _MEMBERS, id), key=order)


def superseding(
    db: Connection, fact: Memory, targets: Iterable[Memory], outbox: Connection | None = None
) -> list[tuple[str, str]]:
    """(id, how) for each target that cannot hold together with a fact. `outbox` tells what its machine had seen."""
    from memflow.store.outbox import shared  # a chat loads nothing of sync

    found, joined = [], False
    for target in sorted(targets, key=order, reverse=True):
        # One statement may end two unrelated facts, or two may end one. Neither makes them one history.
        older = order(target) < order(fact)
        if older:
            closes = joined or _has_rival(db, fact, target)
        else:  # if the target seems later only by a wrong clock, it is closed: in a history it would win
            closes = bool(
                outbox and shared.had_seen(outbox, _first_event(db, fact), _first_event(db, target))
            )
        found.append((target.id, "close" if closes else "update"))
        joined = joined or older
    return found


def _first_event(db: Connection, fact: Memory) -> int:
    """The one in which it was first said."""
    query = "SELECT min(seq) FROM sources JOIN memories ON id = turn WHERE memory = ? AND how = 'quote'"
    (seq,) = db.execute(query, (fact.id,)).fetchone()
    return int(seq) if seq and fact.origin == "extracted" else fact.seq


def _has_rival(db: Connection, fact: Memory, target: Memory) -> bool:
    """Whether another fact from the same turn has replaced the target."""
    query = """SELECT 1 FROM changes JOIN memories AS rival ON rival.id = fact
        WHERE target = ? AND fact != ? AND rival.at = ? AND rival.session = ? AND rival.shelf = ?"""
    return db.execute(query, (target.id, fact.id, fact.at, fact.session, fact.shelf)).fetchone() is not None


def settle(db: Connection, history: Sequence[Memory]) -> None:
    """Work out when each fact of a history held, and each fact elsewhere whose end hangs on their days."""
    _settle(db, history)
    query = f"""SELECT target FROM changes JOIN memories ON id = target
        WHERE fact IN {LIST} AND how = 'close' AND (? OR gaps != '')"""
    has_days = any(fact.valid_from or fact.valid_until for fact in history)
    for (target,) in db.execute(query, (listed(fact.id for fact in history), has_days)).fetchall():
        _settle(db, members(db, target))


def _settle(db: Connection, history: Sequence[Memory]) -> None:
    query = f"""SELECT target, fact, how FROM changes
        WHERE target IN {LIST} AND how != 'update' AND +shelf = 0"""
    closers: dict[str, list[Memory]] = defaultdict(list)
    edited = set()
    for target, id, how in db.execute(query, (listed(fact.id for fact in history),)).fetchall():
        if how == "edit":
            edited.add(target)
        else:
            closers[target] += _from_on(db, id)
    later: list[Memory] = []  # newest first, since what became of a successor decides what it displaces
    for fact in reversed(history):
        settled = fact.unclosed()
        successors = heapq.merge(reversed(later), sorted(closers[fact.id], key=order), key=order)
        for successor in successors:
            is_edit = fact.id in edited and successor.at <= fact.at + _SAME_INSTANT_S
            settled = validity.replaced(settled, successor, is_edit=is_edit)
            if settled.is_closed and settled.replaced_by:
                break
        later.append(memories.update(db, fact, settled))


def _from_on(db: Connection, id: str) -> list[Memory]:
    """A live fact and, if it has days of its own, the later ones of its history, which may have moved those."""
    found = [fact for fact in memories.by_ids(db, [id]) if fact.shelf == LIVE]
    if found and (found[0].valid_from or found[0].valid_until):
        return [fact for fact in members(db, id) if order(fact) >= order(found[0])]
    return found


def said_again(db: Connection, history: Sequence[Memory]) -> tuple[Memory, list[Memory]] | None:
    """The first fact that was said again after it was replaced, with those messages. Not a corrected one."""
    query = f"""SELECT memory, max(at) FROM sources JOIN memories ON id = turn
        WHERE memory IN {LIST} AND how = 'quote'
        AND NOT EXISTS (SELECT 1 FROM changes WHERE target = memory AND how = 'edit') GROUP BY memory"""
    last = dict(db.execute(query, (listed(fact.id for fact in history[:-1]),)))
    for older, newer in pairwise(history):
        # One that still held, or held again, was only repeated.
        if (at := last.get(older.id, newer.at)) > newer.at and not (older.gaps and older.held_at(at, UTC)):
            query = f"""{SELECT} WHERE id IN (SELECT turn FROM sources WHERE memory = ? AND how = 'quote')
                AND at > ? ORDER BY at, num"""
            return older, memories.fetch(db, query, older.id, newer.at)
    return None


def bridge(db: Connection, id: str, mark: int = 0) -> list[str]:
    """Join the neighbours of a fact that leaves its history. Gives the facts to settle afterwards."""
    around = [join for join in replacements(db, [id]) if join.shelf == LIVE]
    neighbours = sorted({end for join in around if join.how != "close" for end in join[:2]} - {id})
    for first, second in pairwise(neighbours):
        add(db, Replacement(first, second, mark=mark))
    return [end for join in around for end in join[:2] if end != id]


def reopen(db: Connection, fact: Memory) -> list[str]:
    """Cut a history after this fact, and undo whatever else closed it. Gives the facts to settle."""
    history = members(db, fact.id)
    earlier = [member.id for member in history if order(member) <= order(fact)]
    later = [member.id for member in history[len(earlier) :]]
    across = f"DELETE FROM changes WHERE fact IN {LIST} AND target IN {LIST} AND how != 'close'"
    db.executemany(across, [(listed(earlier), listed(later)), (listed(later), listed(earlier))])
    db.execute("DELETE FROM changes WHERE target = ? AND how = 'close'", (fact.id,))
    for older, newer in (*pairwise(earlier), *pairwise(later)):
        add(db, Replacement(newer, older, kept=1))
    return [fact.id, *later[:1]]


def reinforce(db: Connection, id: str) -> None:
    """Count the turns in which the user said a fact again. For an agent's note, its own turn counts too."""
    query = """SELECT count(*), max(at) FROM memories WHERE role = 'user' AND id IN (
        SELECT turn FROM sources WHERE memory = ? GROUP BY turn HAVING iif(?, max(how), min(how)) = 'quote')"""
    for fact in memories.by_ids(db, [id]):
        said, last = db.execute(query, (id, fact.origin == AGENT)).fetchone()
        repeats = max(0, said - (fact.origin == "extracted"))
        touched = max(last, fact.touched or last) if repeats else fact.touched
        memories.update(db, fact, fact._replace(repeats=repeats, touched=touched))


def free_id(db: Connection, hash: str, turn: str) -> str:
    """The id of an extracted fact: never one that is or was in use."""
    attempt = 0
    while memories.get(db, id := stable_id("fact", hash, turn, attempt)) or memories.forgotten_at(db, [id]):
        attempt += 1
    return id
