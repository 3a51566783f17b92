"""How facts replace one another. Facts joined by replacements form one history, ordered by when each was said."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from memflow.records.authorship import AGENT
from memflow.records.events import stable_id
from memflow.records.rows import LIVE, Memory, Replacement
from memflow.store.memory import memories
from memflow.store.memory.memories import SELECT
from memflow.store.sqlite import LIST, Connection, listed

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


def superseding(db: Connection, fact: Memory, targets: Iterable[Memory]) -> list[tuple[str, str]]:
    """(id, how) for each target that cannot hold together with a fact."""
    found, joined = [], False
    for target in sorted(targets, key=order, reverse=True):
        # One statement may end two unrelated facts, or two may end one. Neither makes them one history.
        older = order(target) < order(fact)
        found.append((target.id, "close" if older and (joined or _has_rival(db, fact, target)) else "update"))
        joined = joined or older
    return found


def _has_rival(db: Connection, fact: Memory, target: Memory) -> bool:
    """Whether another fact from the same turn has replaced the target."""
    query = """SELECT 1 FROM changes JOIN memories AS rival ON rival.id = fact
        WHERE target = ? AND fact != ? AND rival.at = ? AND rival.session = ? AND rival.shelf = ?"""
    return db.execute(query, (target.id, fact.id, fact.at, fact.session, fact.shelf)).fetchone() is not None


def settle(db: Connection, history: Sequence[Memory]) -> None:
    """Work out until when each fact of a history held."""
    query = f"""SELECT target, closer.at, closer.id FROM changes JOIN memories AS closer ON closer.id = fact
        WHERE target IN {LIST} AND how = 'close' AND changes.shelf = 0 AND +closer.shelf = 0"""
    later: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for target, at, id in db.execute(query, (listed(fact.id for fact in history),)):
        later[target].append((at, id))
    for older, newer in pairwise(history):
        later[older.id].append((newer.at, newer.id))
    for fact in history:
        settled = fact.unclosed()
        for at, successor in sorted(later[fact.id]):
            settled = settled.closed_by(successor, at)
        if settled != fact:
            memories.update(db, fact, settled)


def said_again(db: Connection, history: Sequence[Memory]) -> tuple[Memory, list[Memory]] | None:
    """The first fact that was said again after it was replaced, with those messages. Not a corrected one."""
    query = f"""SELECT memory, max(at) FROM sources JOIN memories ON id = turn
        WHERE memory IN {LIST} AND how = 'quote'
        AND NOT EXISTS (SELECT 1 FROM changes WHERE target = memory AND how = 'edit') GROUP BY memory"""
    last = dict(db.execute(query, (listed(fact.id for fact in history[:-1]),)))
    for older, newer in pairwise(history):
        if last.get(older.id, newer.at) > newer.at:
            query = f"""{SELECT} WHERE id IN (SELECT turn FROM sources WHERE memory = ? AND how = 'quote')
                AND at > ? ORDER BY at, num"""
            return older, memories.fetch(db, query, older.id, newer.at)
    return None


def bridge(db: Connection, id: str, mark: int = 0) -> list[str]:
    """Keep a history whole when one of its facts leaves. Gives the facts to settle afterwards."""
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
