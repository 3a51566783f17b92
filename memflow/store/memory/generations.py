"""Replay: staging a new generation of facts beside the live one, swapping it in, and swapping back."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from memflow.records import times
from memflow.records.bodies import Selection, Swap
from memflow.records.changes import swapped
from memflow.records.rows import ADDED, LIVE, OUTGOING, SHELVED, STAGED, Memory
from memflow.store.memory import history, memories
from memflow.store.memory.erasure import Eraser
from memflow.store.memory.memories import SELECT
from memflow.store.memory.view import View
from memflow.store.queue import jobs, state
from memflow.store.sqlite import LIST, Connection, listed
from memflow.text import similarity
from memflow.text.passages import parts

_QUOTED = """SELECT 1 FROM sources JOIN memories AS message ON message.id = sources.turn
    WHERE sources.memory = memories.id AND how = 'quote'"""
_REPLAYED = "EXISTS (SELECT 1 FROM jobs WHERE jobs.num = message.num AND task = 'replay')"


def phase(db: Connection) -> str:
    """none, building, done, rolled back, or failed while some of its jobs wait for `retry`."""
    return str((state.get(db, "replay") or {}).get("phase", "none"))


def _set_phase(db: Connection, name: str, at: float) -> None:
    state.put(db, "replay", {"phase": name, "at": at})


def selected(db: Connection, selection: Selection) -> Iterator[Memory]:
    """The messages that a replay extracts again."""
    query = f"""{SELECT} WHERE kind = 'turn'
        AND (?1 IS NULL OR session = ?1) AND (?2 IS NULL OR at >= ?2) AND (?3 IS NULL OR at <= ?3) ORDER BY num"""
    return map(Memory._make, db.execute(query, selection))


def begin(db: Connection, eraser: Eraser, selection: Selection, batch_tokens: int, at: float) -> None:
    _discard(db, eraser)
    for turn in selected(db, selection):
        db.execute("DELETE FROM jobs WHERE num = ? AND task = 'extract' AND dead", (turn.num,))
        # A message that still awaits its first extraction gets the current model anyway.
        if not jobs.spans(db, "extract", turn.num):
            for span in parts(turn.content, batch_tokens):
                jobs.add(db, "replay", turn.num, jobs.BULK, span)
    db.execute(f"""UPDATE memories SET mark = {OUTGOING} WHERE kind = 'fact' AND NOT kept
        AND EXISTS ({_QUOTED} AND {_REPLAYED}) AND NOT EXISTS ({_QUOTED} AND NOT {_REPLAYED})""")
    _set_phase(db, "building", at)


def resume(db: Connection, at: float) -> None:
    """After `retry`, a replay that failed goes on with the messages that it lacks."""
    if phase(db) == "failed":
        _set_phase(db, "building", at)


def _discard(db: Connection, eraser: Eraser) -> None:
    """Drop whatever is not live: a generation that is being built, or the one before the last."""
    jobs.drop(db, "replay")
    eraser.drop(memories.off_shelf(db))
    db.execute("DELETE FROM changes WHERE shelf != 0")
    db.execute("UPDATE changes SET mark = 0 WHERE mark != 0")
    db.execute("UPDATE memories SET mark = 0 WHERE kind = 'fact' AND mark != 0")
    db.execute("DELETE FROM differences")


def decline(db: Connection, id: str, targets: Collection[str]) -> None:
    """The new model saw these targets and did not say that the fact replaces them."""
    query = (
        f"UPDATE changes SET mark = {OUTGOING} WHERE fact = ? AND target IN {LIST} AND NOT kept AND shelf = 0"
    )
    db.execute(query, (id, listed(targets)))


def is_ready(db: Connection) -> bool:
    return phase(db) == "building" and not jobs.exist(db, ["replay", "compare"])


def awaits_vectors(db: Connection) -> bool:
    query = f"""SELECT 1 FROM memories JOIN jobs USING (num)
        WHERE shelf != 0 AND shelf = {STAGED} AND task = 'embed' AND NOT dead"""
    return db.execute(query).fetchone() is not None


def _on_shelf(db: Connection, shelf: int) -> dict[str, Memory]:
    return {fact.id: fact for fact in memories.off_shelf(db) if fact.shelf == shelf}


def plan_swap(db: Connection) -> Swap:
    """Which facts leave, and which takes the place of each. A message whose job failed keeps its facts."""
    staged, dropped = _on_shelf(db, STAGED), []
    kept = f"{SELECT} WHERE kind = 'fact' AND shelf = 0 AND kept AND origin = 'extracted' ORDER BY num"
    for old in memories.fetch(db, kept):
        if new := _counterpart(db, old, staged, least=0.3):  # pinned or edited during the replay
            dropped.append(staged.pop(new.id).id)
    leaving = f"""{SELECT} WHERE kind = 'fact' AND shelf = 0 AND mark = {OUTGOING}
        AND NOT EXISTS ({_QUOTED} AND {_REPLAYED}) ORDER BY num"""
    pairs: list[tuple[str, str | None]] = []
    for old in memories.fetch(db, leaving):
        new = _counterpart(db, old, staged)
        pairs.append((old.id, staged.pop(new.id).id if new else None))
    return Swap(pairs, dropped)


def swap_in(db: Connection, eraser: Eraser, swap: Swap, at: float) -> list[str]:
    """Gives the facts to settle."""
    if phase(db) != "building":
        return []
    eraser.drop(memories.by_ids(db, swap.dropped))
    staged = _on_shelf(db, STAGED)
    leaving = {row.id: row for row in memories.by_ids(db, (old for old, _ in swap.pairs)) if not row.kept}
    pairs = [(leaving[old], staged.pop(new or "", None)) for old, new in swap.pairs if old in leaving]
    add_differences(
        db, [(old.id, new.id if new else None) for old, new in pairs] + [(None, id) for id in staged]
    )
    touched = _marked_ends(db)
    db.execute(
        f"UPDATE changes SET shelf = CASE mark WHEN {ADDED} THEN {LIVE} ELSE {SHELVED} END WHERE mark != 0"
    )
    touched += _inherit_history(db, pairs, ADDED)
    for fact in (*memories.by_ids(db, leaving), *_on_shelf(db, STAGED).values()):
        memories.update(db, fact, swapped(fact, leaving))
    failed = db.execute("SELECT 1 FROM jobs WHERE dead = 1 AND task = 'replay'").fetchone()
    if not failed:
        jobs.drop(db, "replay")
    _set_phase(db, "failed" if failed else "done", at)
    return touched


def add_differences(db: Connection, pairs: Sequence[tuple[str | None, str | None]]) -> None:
    db.executemany("INSERT INTO differences VALUES (?, ?)", pairs)


def differences(db: Connection) -> list[tuple[str | None, str | None]]:
    return db.execute("SELECT old, new FROM differences").fetchall()


def _marked_ends(db: Connection) -> list[str]:
    """The facts at either end of a replacement that the replay adds or takes away."""
    return [end for row in db.execute("SELECT fact, target FROM changes WHERE mark != 0") for end in row]


def roll_back(db: Connection, eraser: Eraser, at: float) -> list[str]:
    """Restore the previous generation, and abandon what is still being built. Gives the facts to settle."""
    if phase(db) not in ("done", "failed", "building"):
        return []
    shelved = _on_shelf(db, SHELVED)
    added = memories.fetch(db, f"{SELECT} WHERE kind = 'fact' AND shelf = 0 AND mark = {ADDED}")
    leaving = {fact.id: fact for fact in added}
    previous = {new: old for old, new in differences(db) if old and new}
    # Pinned, edited or said again since the replay: such a fact stays, in place of its older wording.
    staying = previous.keys() - leaving.keys()
    for new in memories.by_ids(db, staying):
        shelved.pop(previous[new.id], None)
    touched = _marked_ends(db)
    query = f"DELETE FROM changes WHERE mark = {ADDED} AND fact NOT IN {LIST} AND target NOT IN {LIST}"
    db.execute(query, (listed(staying), listed(staying)))
    db.execute(f"UPDATE changes SET shelf = {LIVE} WHERE shelf = {SHELVED}")
    touched += _inherit_history(
        db, [(new, shelved.get(previous.get(id, ""))) for id, new in leaving.items()], 0
    )
    db.execute(f"UPDATE memories SET shelf = {LIVE} WHERE id IN {LIST}", (listed(shelved),))
    eraser.drop(added)
    _discard(db, eraser)
    _set_phase(db, "rolled back", at)
    return [*touched, *shelved]


def _inherit_history(db: Connection, pairs: Sequence[tuple[Memory, Memory | None]], mark: int) -> list[str]:
    """Give each arriving fact the leaving one's place in its history. Gives the facts to settle."""
    successors = {old.id: new.id for old, new in pairs if new}
    touched = list(successors.values())
    for old, new in pairs:
        if new is None:
            touched += history.bridge(db, old.id, mark)
    for old, new in pairs:
        if new is None:
            continue
        db.execute("UPDATE memories SET uses = max(uses, ?) WHERE num = ?", (old.uses, new.num))
        for change in history.replacements(db, [old.id]):
            if change.shelf == LIVE:
                fact, target = (successors.get(end, end) for end in change[:2])
                history.add(db, change._replace(fact=fact, target=target, mark=mark))
                touched += [fact, target]
    return touched


def _counterpart(db: Connection, old: Memory, among: dict[str, Memory], least: float = 0) -> Memory | None:
    """The fact of the other generation that quotes the same words and reads most alike."""
    quotes = [source for source in memories.sources_of(db, [old.id]) if source.how == "quote"]
    others = memories.sources_in(db, {source.turn for source in quotes}) if quotes else []
    found = [
        among[other.memory] for other in others if other.memory in among and any(map(other.overlaps, quotes))
    ]
    best = max(found, key=lambda new: similarity.overlap(old.content, new.content), default=None)
    return best if best and similarity.overlap(old.content, best.content) >= least else None


def summary(db: Connection) -> dict[str, Any] | None:
    """The last replay, counted over the whole home."""
    query = "SELECT count(*) - count(old), count(old || new), count(*) - count(new) FROM differences"
    counts = dict(zip(("added", "changed", "dropped"), db.execute(query).fetchone(), strict=True))
    return None if phase(db) == "none" else {"phase": phase(db), **counts}


def report(view: View) -> dict[str, Any]:
    """The last replay: its phase, and what it added, changed and dropped among the facts the view sees."""
    view.shelves = (LIVE, SHELVED)
    pairs = differences(view.db)
    rows = {
        row.id: row.to_dict() for row in view.rows(view.by_ids({id for pair in pairs for id in pair if id}))
    }
    last = state.get(view.db, "replay")
    return {
        "phase": phase(view.db),
        "at": last and times.iso(last["at"]),
        "added": [rows[new] for old, new in pairs if old is None and new in rows],
        "changed": [
            {"old": rows[old], "new": rows[new]} for old, new in pairs if old in rows and new in rows
        ],
        "dropped": [rows[old] for old, new in pairs if new is None and old in rows],
    }
