"""Whose word a fact is, and so which facts it may end, whatever a model says."""

from __future__ import annotations

from memflow.extraction.conversation import Part
from memflow.extraction.grounding import WISHES
from memflow.records import projects
from memflow.records.rows import MIRRORED, Memory, is_agent_note
from memflow.records.scope import DEFAULT_WORKSPACE, EVERYWHERE
from memflow.store.memory.view import View


def may_end(view: View, fact: Memory, successor: Memory, voice: str | None = None) -> bool:
    """The agent's report of its work can end what the user stated, but not what they want or have pinned."""
    voice = voice or voice_of(view, successor)
    if not projects.may_merge(successor.project, fact, replacing=True):
        return False
    # One workspace's news must not end what holds in all.
    is_walled = view.scopes[successor.scope].workspace not in (DEFAULT_WORKSPACE, EVERYWHERE)
    if is_walled and view.scopes[fact.scope].workspace == EVERYWHERE:
        return False
    if fact.pinned and successor.origin in MIRRORED:  # the agent writes those files
        return False
    if voice == "user" or voice_of(view, fact) != "user":
        return True
    return voice == "report" and not fact.pinned and fact.category not in WISHES


def voice_of(view: View, fact: Memory) -> str:
    """user, report, or other: the agent's note, or what a pasted text says."""
    if fact.kept:
        return "other" if is_agent_note(fact) else "user"
    if view.scopes[fact.scope].workspace == EVERYWHERE:
        return "user"  # nobody else's claim is stored there, and its messages may be out of sight
    quoted = [source for source in view.sources_of([fact.id]) if source.how == "quote"]
    turns = {turn.id: turn for turn in view.by_ids({source.turn for source in quoted}) if turn.role == "user"}
    said = [Part(turns[source.turn], source.start, source.stop) for source in quoted if source.turn in turns]
    if any(part.start == part.stop or part.unquoted(surely=False).strip() for part in said):
        return "user"
    return "other" if said else "report"
