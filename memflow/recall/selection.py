"""Prefetch's two decisions: whether a message needs memory, and which rows to add to it."""

from __future__ import annotations

import math

from memflow.recall import briefing, chat, corrections, results
from memflow.recall.candidates import Candidates, is_document
from memflow.recall.model import Ranking, Scored
from memflow.recall.results import Result
from memflow.recall.weights import THRESHOLDS
from memflow.records import projects, times
from memflow.records.query import Nearest, Query
from memflow.records.rows import MIRRORED, Memory
from memflow.store.keywords.indexing import POSITION_BITS
from memflow.store.memory import dated
from memflow.store.memory.view import View
from memflow.text.terms import content_terms, terms
from memflow.text.traits import ASKS, traits

MOST_FACTS = 12  # about what the default budget holds beside a message or two
SURE = 6.0  # log-odds beyond which the best fact asks no more of the others, or it would hide them all
_DOUBT = 3.0  # log-odds that a name which is there by chance seldom reaches
_MISSED = 4  # in one prefetch; the rest come with the next messages
_LISTED = 8  # rows for a message that is only a period
_NEW_SUBJECT = 2  # words that no row has
# Two messages have more chance matches than one, so together they must be this much likelier to need memory.
_FOLLOW_UP_LEAD = 1.0
_SPARE = 3  # messages beyond the limit, since a fact takes the place of one that it quotes
_STOCK_PHRASE_BYTES = 60


def select(view: View, query: Query, nearest: Nearest | None) -> tuple[list[Result], dict[str, float]]:
    """The rows for a message, best first, and the weights of the terms that found them."""
    chosen, weights = _missed(view, query), {}
    if not chat.is_small_talk(query.text):
        found = Candidates(view, query)
        if found.question.only_period:
            chosen += [row for row in results.of_periods(found) if row.memory.id not in query.shown][:_LISTED]
        else:
            ranking = rank(found, nearest)
            chosen += _likely(ranking)
            weights = ranking.found.keywords.weights
    return _unseen(view, query, _with_corrections(view, query, chosen)), weights


def rank(found: Candidates, nearest: Nearest | None) -> Ranking:
    """For the message alone or, if it leans on the one before it, for both."""
    alone = Ranking(found.gather(nearest))
    if not (joined := chat.follow_up(found.query)) or sum(alone.signals.unknown.values()) >= _NEW_SUBJECT:
        return alone
    both = Ranking(Candidates(found.view, found.query._replace(text=joined)).gather(nearest))
    return both if both.best >= max(alone.best + _FOLLOW_UP_LEAD, 0.0) else alone


def _likely(ranking: Ranking) -> list[Result]:
    found, messages = ranking.found, _messages(ranking)
    repeats = [said for said in messages if _repeats_the_query(found, said.memory)]
    stock = [said for said in repeats if _is_stock_phrase(found, said.memory)]
    if not (chosen := [*_facts(ranking), *(said for said in messages if said not in stock)]):
        return []
    settled = _without_spare_summaries(results.settle(found.view, found.query, chosen, found.keywords.terms))
    shown = [row for row in _with_reply(found, settled) if row not in repeats]
    # Facts about one name are all as likely as each other, so no threshold would let just one through.
    may_be_chance = ranking.best < _DOUBT and any("name by chance" in row.parts for row in shown[:1])
    return shown[:1] if may_be_chance else shown


def _facts(ranking: Ranking) -> list[Result]:
    """The facts and episodes to show."""
    found, shown = ranking.found, set(ranking.found.query.shown)
    # No message hides a fact, unless it is a document.
    documents = [said for said in ranking.messages[:1] if is_document(said.row)]
    rival = min(SURE, ranking.log_odds([*ranking.facts[:1], *documents]))
    # Of all together, since each item of a list matches only weakly.
    odds = sum([math.exp(min(SURE, fact.score - ranking.nothing)) for fact in ranking.facts])
    log_odds = math.log(odds) if odds else -math.inf
    kind = "fact" if ranking.trust >= 1 / 2 else "fact, by keywords"
    least = _least(ranking, kind if found.has_cues else "fact, with no cues", log_odds, rival)
    # A summary mostly says what its facts do, so it needs as much as a message.
    for_a_summary = max(least, _least(ranking, "message", log_odds, rival))
    likely = [
        fact
        for fact in ranking.facts
        if fact.score >= (for_a_summary if _is_summary(fact) else least) and fact.row.id not in shown
    ]
    return results.read(found, likely[:MOST_FACTS])


def _is_summary(scored: Scored) -> bool:
    return isinstance(scored.row, Memory) and scored.row.kind == "episode" and not any(scored.row.open_list)


def _messages(ranking: Ranking) -> list[Result]:
    """Where no facts stand for the messages, an answer may lie in many of them, so those need less."""
    found, best = ranking.found, ranking.log_odds(ranking.messages)
    kinds = "message", "unread message" if ranking.trust >= 1 / 2 else "unread, by keywords"
    extracted, unread = (_least(ranking, kind, best, ranking.best) for kind in kinds)
    leading = ranking.messages[: found.query.limit + _SPARE]
    return results.read(
        found,
        [said for said in leading if said.score >= (extracted if found.is_extracted(said.row) else unread)],
    )


def _least(ranking: Ranking, kind: str, log_odds: float, rival: float) -> float:
    """The score that a row needs, given the log-odds of its kind and of its strongest rival."""
    for_any, for_each, rivalry = THRESHOLDS[kind]
    if log_odds < for_any:
        return math.inf
    return ranking.nothing + for_each + rivalry * (max(0.0, rival) + math.log1p(math.exp(-abs(rival))))


def _repeats_the_query(found: Candidates, row: Memory) -> bool:
    """It would tell the model nothing, though its reply may. A statement in a question's words is its answer."""
    said, asked = row.content, found.query.text
    if row.role != "user" or len(said) > 2 * len(asked):
        return False
    if traits(said) & ASKS:
        return set(content_terms(said)) <= set(content_terms(asked))
    return terms(said) == terms(asked)


def _is_stock_phrase(found: Candidates, row: Memory) -> bool:
    """A "shorter, please" from the middle of a chat, or a "ship it" in another project: its reply was about that."""
    opens_thread = not found.place_of(row) % (1 << POSITION_BITS)
    is_elsewhere = bool(found.query.project) and not projects.holds_in(row.project, found.query.project)
    return len(row.content.encode()) <= _STOCK_PHRASE_BYTES and (is_elsewhere or not opens_thread)


def _without_spare_summaries(chosen: list[Result]) -> list[Result]:
    """A summary adds little to a better row from its own session, unless it lists open work."""
    kept, sessions = [], set()
    for result in chosen:
        row = result.memory
        if row.kind != "episode" or row.session not in sessions or any(row.open_list):
            kept.append(result)
            sessions.add(row.session)
    return kept


def _with_reply(found: Candidates, chosen: list[Result]) -> list[Result]:
    """A problem comes with its solution, and a question with its answer: the steps and the reply after it."""
    for rank, result in enumerate(chosen, 1):
        if result.memory.kind == "turn":
            rows = found.view.by_ids(found.replies(found.place_of(result.memory)))
            replies = [Result(row, {"reply": result.score}) for row in sorted(rows, key=lambda row: row.num)]
            return [*chosen[:rank], *replies, *chosen[rank:]]
    return chosen


def _with_corrections(view: View, query: Query, chosen: list[Result]) -> list[Result]:
    """A reply comes after its second draft, so that a budget cuts it first. A coming change brings today's value."""
    held = [fact for fact in dated.with_gaps(view) if query.allows(fact)] if chosen else []
    found = []
    for result in chosen:
        row = result.memory
        before = [fact for fact in held if any(gap.by == row.id for gap in fact.gap_list)]
        before += corrections.second_draft(view, row)
        found += [*(Result(other, {"goes with a match": result.score}) for other in before), result]
    return found


def _missed(view: View, query: Query) -> list[Result]:
    """What has come up since the chat's briefing was fixed, and what has replaced a line of it."""
    if query.briefed is None:
        return []
    known = set(query.briefed)
    rows = [line.row for line in briefing.pressing(view, query.now, times.zone(query.zone), query.project)]
    replaced = [row for row in view.by_ids(known.intersection(query.shown)) if row.replaced_by or row.gaps]
    rows += filter(None, (results.successor(view, query, row) for row in replaced))
    new = [row for row in rows if row.id not in known and not (query.in_hermes and row.origin in MIRRORED)]
    return _unseen(view, query, [Result(row, {"since the briefing": 1.0}) for row in new])[:_MISSED]


def _unseen(view: View, query: Query, found: list[Result]) -> list[Result]:
    """Each once."""
    if not found:
        return []
    unseen = {row.id for row in chat.unseen(view, query, [result.memory for result in found])}
    firsts: dict[str, Result] = {}
    for result in found:
        firsts.setdefault(result.memory.id, result)
    return [result for id, result in firsts.items() if id in unseen]
