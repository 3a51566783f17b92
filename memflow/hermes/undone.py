"""Which captured messages belong to turns that Hermes took back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memflow.hermes import frames, transcript
from memflow.records.rows import Memory
from memflow.store.imports.hermes_undone import HermesRow

_CLOCKS_DIFFER_S = 60  # a gateway's rows carry the time of the platform's server


class _HermesTurn(NamedTuple):
    """A turn in state.db. Its messages have no ids that a provider is told, so their digests stand for them."""

    opening: frozenset[str]
    reply: frozenset[str]
    undone: bool
    compacted: bool
    at: float

    def opens(self, turn: Sequence[Memory]) -> bool:
        return turn[0].hash in self.opening

    def answers(self, turn: Sequence[Memory]) -> bool:
        return any(row.hash in self.reply for row in turn[1:])

    def is_copy_of(self, turn: Sequence[Memory]) -> bool:
        return self.opens(turn) and (self.answers(turn) or self.opening == self.reply)


def undone_among(captured: Sequence[Memory], hermes_rows: Sequence[HermesRow]) -> list[str]:
    """The ids of undone turns. A turn that was said again stays, as often as it stands in Hermes."""
    in_hermes, turns = _hermes_turns(hermes_rows), _turns(captured)
    ids: list[str] = []
    for (opening, reply), count in Counter(copy[:2] for copy in in_hermes if copy.undone).items():
        last = max(index for index, copy in enumerate(in_hermes) if copy.undone and copy.opening == opening)
        # A compression writes its latest turns again, so an undone turn may have a compacted original.
        same = [
            copy
            for index, copy in enumerate(in_hermes)
            if copy.opening == opening and not (copy.compacted and index < last and copy.reply == reply)
        ]
        # Hermes may have dropped an earlier turn that began with the same words.
        earliest = min(copy.at for copy in in_hermes if copy.opening == opening) - _CLOCKS_DIFFER_S
        matching = [
            turn
            for turn in turns
            if turn[0].hash in opening
            and (turn[0].at >= earliest or any(copy.answers(turn) for copy in same))
        ]
        if any(not copy.undone for copy in same):  # the replies must tell them apart
            same = [copy for copy in same if copy.reply == reply]
            matching = [
                turn for turn in matching if any(row.hash in reply for row in turn[1:]) or opening == reply
            ]
            surplus = min(count, len(matching) - sum(not copy.undone for copy in same))
            indexes = [min(index, len(matching) - 1) for index, copy in enumerate(same) if copy.undone]
            matching = [matching[index] for index in indexes[: max(0, surplus)]]
        ids += [row.id for turn in matching for row in turn]
    return list(dict.fromkeys(ids))


def cut_off(captured: Sequence[Memory], hermes_rows: Sequence[HermesRow]) -> list[str]:
    """The ids of the turns after the last one that still stands, in a session that Hermes cut short."""
    live = [row for row in hermes_rows if not (row.undone or row.compacted)]
    summaries = [index for index, row in enumerate(live) if frames.is_summary(row.content)]
    in_hermes = _hermes_turns(live[summaries[-1] :] if summaries else live)
    turns = _user_turns(captured)
    # Hermes may store a message in another form than it hands over. Then the other half has to do.
    unpaired = [copy for copy in in_hermes if not any(map(copy.is_copy_of, turns))]
    ids: list[str] = []
    for turn in reversed(turns):
        if any(copy.is_copy_of(turn) for copy in in_hermes):
            return ids
        if any(copy.opens(turn) or copy.answers(turn) for copy in unpaired):
            return ids
        ids += [row.id for row in turn]
    return [] if summaries else ids  # a summary may stand for any of them


def without_copies(captured: Sequence[Memory], elsewhere: Sequence[HermesRow]) -> list[str]:
    """The ids of a deleted session's messages, less the turns that another session still holds."""
    copies = _hermes_turns([row for row in elsewhere if not row.undone])
    held = {
        row.id for turn in _turns(captured) if any(copy.is_copy_of(turn) for copy in copies) for row in turn
    }
    return [row.id for row in captured if row.id not in held]


def _hermes_turns(hermes_rows: Sequence[HermesRow]) -> list[_HermesTurn]:
    groups: list[list[HermesRow]] = []
    for row in hermes_rows:
        try:
            row = row._replace(content=transcript.stored_text(row.content))
        except (ValueError, RecursionError):
            row = row._replace(content="")  # damaged, so it matches nothing
        starts_a_turn = transcript.starts_a_turn(row.role, row.content)
        if not groups or starts_a_turn or groups[-1][0].undone != row.undone:
            groups.append([])
        groups[-1].append(row)
    found = []
    for group in groups:
        if said := [row for row in group if transcript.message(row.role, row.content)]:
            # If Hermes itself began the turn, only the reply was stored.
            first, last = said[0] if said[0].role == "user" else said[-1], said[-1]
            opening, reply = (
                frozenset(transcript.digests_of_any_format(row.role, row.content)) for row in (first, last)
            )
            found.append(_HermesTurn(opening, reply, first.undone, first.compacted, first.at))
    return found


def _user_turns(captured: Sequence[Memory]) -> list[list[Memory]]:
    """The rows from each message of the user's to the next."""
    turns: list[list[Memory]] = []
    for row in captured:
        if not turns or (row.role == "user" and row.seq != turns[-1][-1].seq):
            turns.append([])
        turns[-1].append(row)
    return turns


def _turns(captured: Sequence[Memory]) -> list[list[Memory]]:
    """Each turn's rows, its opening message first."""
    # A reply to one of Hermes' own notices has no user's message before it. It is a turn too, with its steps.
    by_event: dict[int, list[Memory]] = {}
    for row in captured:
        by_event.setdefault(row.seq, []).append(row)
    replies = [rows[::-1] for rows in by_event.values() if all(row.role != "user" for row in rows)]
    return _user_turns(captured) + replies
