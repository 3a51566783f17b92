"""Keeping the episode of each day of a session, and the work that it leaves open."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import partial
from itertools import islice

from memflow.extraction import prompts, replies
from memflow.extraction.conversation import Background, Part, Work, by_voice
from memflow.extraction.exchange import Extraction
from memflow.extraction.replies import Summary
from memflow.models.caller import Caller
from memflow.models.failures import TooLong
from memflow.records import events, projects, times
from memflow.records.bodies import Amend, Quote, Remember
from memflow.records.changes import event_of
from memflow.records.events import AnyEvent, Event
from memflow.records.rows import Memory
from memflow.store.memory import episodes, facets, listing, memories
from memflow.store.memory.view import View
from memflow.store.sqlite import Connection
from memflow.text.clean import one_line
from memflow.text.passages import count_tokens
from memflow.text.sentences import sentences
from memflow.text.similarity import gist
from memflow.text.spans import ERASED

INPUT_TOKENS = 4_000
_LEAST_SHARE = 20  # tokens of one message
_SENTENCES = 4
_SENTENCE_CHARS = 240
_STALE_S = 45 * times.DAY
_OFFERED_WORK = 10
_LATER = 12  # episodes


def excerpts(turns: Sequence[Memory], tokens: int = INPUT_TOKENS) -> list[Part]:
    """The start of each message, so that the whole day fits one call."""
    parts = by_voice(Part(turn, 0, len(turn.content)) for turn in turns)
    share = max(_LEAST_SHARE, tokens // max(1, len(parts)))
    heads = ((part, part.text[: 4 * share]) for part in parts)
    return [
        part._replace(stop=part.start + len(head) * share // max(share, count_tokens(head)))
        for part, head in heads
    ]


def so_far(view: View, first: Memory, zone: tzinfo | None) -> Memory | None:
    """The episode that a batch goes on from: the last one of its day, unless that is full or kept from the LLM."""
    current = view.admit(episodes.of_session(view.db, first.scope, first.session))
    of_the_day = [found for found in current if times.day(found.at, zone) == times.day(first.at, zone)]
    for found in of_the_day[-1:]:
        if len(turns := _messages(view, found)) < episodes.LONGEST and is_for_llm(turns):
            return found
    return None


def _messages(view: View, episode: Memory) -> list[Memory]:
    return view.by_ids({source.turn for source in view.sources_of([episode.id])})


def is_for_llm(turns: Sequence[Memory]) -> bool:
    """What was stored with no extraction is kept from the LLM, and so is its episode."""
    return all(turn.origin != "unextracted" for turn in turns)


def open_work(view: View, turns: Sequence[Memory]) -> list[Work]:
    """What was open when these messages were said, the likeliest to have been worked on first."""
    said, last = gist(" ".join(part.text for part in excerpts(turns))), turns[-1]

    def likelihood(work: Work) -> tuple[bool, int, float]:
        is_here = bool(last.project) and projects.same(work.episode.project, last.project)
        return is_here or work.episode.session == last.session, len(gist(work.text) & said), work.episode.at

    found = [
        work for work in _all_open(view) if work.episode.at <= last.at and _share_work(work.episode, last)
    ]
    return sorted(found, key=likelihood, reverse=True)[:_OFFERED_WORK]


def _share_work(one: Memory, other: Memory) -> bool:
    """A session in one project never closes what another left open in a different one."""
    are_apart = one.project and other.project and not projects.same(one.project, other.project)
    return one.session == other.session or not are_apart


def _all_open(view: View) -> list[Work]:
    return [
        Work(found, position)
        for found in facets.with_open_work(view, 0)
        if found.valid_to is None and view.scopes[found.scope].chat == view.scope.chat
        for position, item in enumerate(found.open_list)
        if item
    ]


async def summarise(
    caller: Caller, turns: Sequence[Memory], background: Background, zone: tzinfo | None
) -> Summary | None:
    """For messages whose extraction gave no episode. None if the model gives none, or they do not fit."""
    tokens = INPUT_TOKENS
    while tokens >= _LEAST_SHARE and (parts := excerpts(turns, tokens)):
        tokens //= 2
        prompt = prompts.condense(parts, background, zone)
        if prompt.tokens <= (caller.limits.prompt_tokens or prompt.tokens):
            try:
                return await caller.ask(prompt, replies.summary)
            except TooLong:
                continue  # the caller has lowered its limit
    return None


def was_finished(view: View, turns: Sequence[Memory]) -> bool:
    """Whether these messages had an episode with no work still open, until a forget took it."""
    return all(view.forgotten_at([episodes.finished_key(turn.id)]) for turn in turns)


def since(view: View, last: Memory, items: Sequence[str]) -> list[Memory]:
    """The episodes after a message that are likeliest to have finished this work, oldest first."""
    terms = gist(" ".join(items))
    later = [
        found
        for found in listing.newest(view, ["episode"], last.at - times.DAY)
        if found.valid_to is None
        and view.scopes[found.scope].chat == view.scope.chat
        and _share_work(found, last)
    ]
    later.sort(key=lambda found: (-len(gist(found.all_text) & terms), found.at))

    def counts(found: Memory) -> bool:
        turns = _messages(view, found)
        return is_for_llm(turns) and any(row.at > last.at for row in (found, *turns))

    return sorted(islice(filter(counts, later), _LATER), key=lambda found: found.at)


async def still_open(caller: Caller, items: Sequence[str], later: Sequence[Memory]) -> list[str]:
    """A question of its own, answered by labels, so that an episode takes no words from later ones."""
    while later:
        try:
            left = await caller.ask(prompts.still_open(items, later), partial(replies.labels, "open"))
            return [item for n, item in enumerate(items, 1) if f"W{n}" in left]
        except TooLong:
            later = later[: len(later) // 2]
    return list(items)


def extractive(turns: Sequence[Memory]) -> str:
    """The few sentences that cover most of what was talked about, the user's first."""
    said = [
        (part.turn, text)
        for part in excerpts(turns, 2 * INPUT_TOKENS)
        if part.voice not in ("context", "steps")
        for own in [part.unquoted(surely=False)]
        for span in sentences(own)
        if ERASED not in (text := one_line(own[slice(*span)])[:_SENTENCE_CHARS])
    ]
    terms = [gist(text) for _, text in said]
    weight = Counter(term for found in terms for term in found)

    def worth(index: int) -> float:
        covered = sum(weight[term] for term in terms[index]) / (3 + len(terms[index])) ** 0.5
        return float(covered * (2 if said[index][0].role == "user" else 1))

    chosen: list[int] = []
    while said and len(chosen) < _SENTENCES and worth(best := max(range(len(said)), key=worth)):
        chosen.append(best)
        for term in terms[best]:
            weight[term] = 0
    lines = (said[index] for index in sorted(chosen))
    return " ".join(f"{turn.speaker or turn.role.capitalize()}: {text}" for turn, text in lines)


def conclude(
    view: View, parts: Sequence[Part], extraction: Extraction, basis: int, zone: tzinfo | None
) -> Iterator[AnyEvent]:
    """The episode, and then the work that it closes. Each event must be applied before the next is asked for.

    `basis` is the place in the log at which the messages were read.
    """
    if not (summary := extraction.summary):
        return
    background, last = extraction.background, parts[-1].turn
    offered = {f"W{n}": work for n, work in enumerate(background.work, 1)}
    done = [(work.episode.project, work.text) for label, work in offered.items() if label in summary.closed]
    previous = view.by_ids([background.episode.id]) if background.episode else []
    carried = [item for old in previous for item in old.open_list if (old.project, item) not in done]
    still_open = list(dict.fromkeys(filter(None, [*carried, *summary.open])))
    event = _episode(view, parts, background, summary.text, zone)
    yield event._replace(body=event.body._replace(open=still_open, basis=basis))
    if memories.get(view.db, new := event.body.id):
        done += [(last.project, item) for item in still_open]  # it moves here, so that it is listed once
    for work in _all_open(view):
        owner = work.episode
        is_done = any(item == work.text and projects.same(project, owner.project) for project, item in done)
        if is_done and owner.id != new and owner.at <= last.at:
            yield events.make(view.scopes[owner.scope], Amend(owner.id, {"closed": [work.position]}))


def _episode(
    view: View, parts: Sequence[Part], background: Background, summary: str, zone: tzinfo | None
) -> Event[Remember]:
    """A later erasure of any message that the model read voids it."""
    previous = background.episode
    id = events.stable_id("episode", [(part.turn.id, part.text) for part in parts])
    first = previous or parts[0].turn
    sources = [Quote(*source[1:]) for source in view.sources_of([previous.id])] if previous else []
    sources += [Quote(part.turn.id, 0, 0) for part in parts]
    covered = {source.turn for source in sources}
    for part in background.last_exchange:
        if part.turn.id not in covered:
            sources.append(Quote(part.turn.id, part.start, part.stop, "inherited"))
    # What is left of a day after a forget is summed up anew, and that too replaces the day's earlier wording.
    replaced = [
        (other.id, "edit")
        for other in episodes.of_session(view.db, first.scope, first.session)
        if (turns := {source.turn for source in view.sources_of([other.id]) if source.how == "quote"})
        and turns <= covered
    ]
    day = times.day(first.at, zone)
    body = Remember(
        id,
        f"On {day}: {summary}",
        origin="sleep",
        kind="episode",
        exact=True,
        event_date=day,
        project=parts[-1].turn.project,
        sources=list(dict.fromkeys(sources)),
        replaces=replaced,
    )
    return Event(view.scope, body, first.session, first.at, key=f"episode:{id}")


def without_stale_work(db: Connection) -> Iterator[AnyEvent]:
    """A new wording of each episode whose open work its project has left behind. The old one is its history."""
    for old in episodes.left_behind(db, _STALE_S):
        id = events.stable_id("episode", old.id, "stale")
        # If it is there already, a person has reopened the old one.
        if any(old.open_list) and not (memories.get(db, id) or memories.forgotten_at(db, [id])):
            sources = memories.sources_of(db, [old.id])
            event = event_of(old._replace(id=id), memories.scope_of(db, old.scope), sources)
            body = event.body._replace(open=(), replaces=[(old.id, "edit")])
            yield event._replace(body=body, key=f"episode:{id}")
