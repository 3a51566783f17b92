"""Older, duller facts, which crowd a life as years of use would. They are invented, and made from patterns."""

from __future__ import annotations

import random
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

_WORDS = {
    "person": "Alan Bianca Carlos Dana Eli Fiona Gus Hana Ivo Jill Karl Lena Milo Nora Otto Paula Quinn Rosa Stan Tara",
    "dish": "risotto dal ramen goulash paella curry chowder lasagne falafel dumplings pancakes stew tagine pie",
    "town": "Ghent Leeds Turin Austin Lyon Malmö Cork Graz Split Perth Boise Bergen Seville Dayton Krakow Basel",
    "thing": "kettle lamp backpack monitor drill jacket blender printer rug tent keyboard router mattress heater",
    "shop": "Argos Costco Ikea Decathlon Etsy eBay Target Lidl",
    "tool": "Excel Docker Zoom Slack Notion Git Chrome Outlook Figma Dropbox Python Spotify nginx Word Trello Jira",
    "fault": "froze crashed hung stalled failed lagged",
    "fix": "updating reinstalling restarting reconfiguring",
    "subject": "volcanoes inflation sleep jazz chess tides vaccines Rome bees mortgages photography gardening stars",
    "paper": "invoice report lease form budget proposal agenda application receipt contract newsletter schedule",
    "sport": "swimming tennis yoga rowing hiking badminton cycling skating",
    "title": "Harbour Ember Northbound Glasshouse Driftwood Lantern Overland Tinder Saltmarsh Quarry Meridian Foxglove",
    "ache": "cold headache cough blister rash sprain",
    "room": "kitchen bathroom hallway bedroom balcony garage",
}
# The category, the fact and its cues.
_PATTERNS = (
    (
        "event",
        "On {day} {user} cooked {dish} for {person}, and it needed more salt.",
        "cooking {dish}|dinner ideas|having guests",
    ),
    (
        "preference",
        "{user} liked the {dish} at the {title} cafe in {town}.",
        "eating out|choosing a restaurant|visiting {town}",
    ),
    (
        "event",
        "On {day} {user} bought a {thing} from {shop} for ${sum}.",
        "past purchases|warranty or returns|replacing the {thing}",
    ),
    (
        "event",
        "On {day} {user} lent the {thing} to {person}, who returned it a week later.",
        "lending things|where the {thing} is",
    ),
    (
        "event",
        "{user} took the train to {town} on {day}, and stayed at the {title} hotel.",
        "past trips|booking a hotel|travel to {town}",
    ),
    (
        "case",
        "On {day} {tool} {fault} when {user} opened a {paper}; {fix} it helped.",
        "{tool} not working|software errors|computer trouble",
    ),
    (
        "general",
        "{user} keeps the old {paper} template in {tool}, in a folder called {title}.",
        "finding a document|writing a {paper}|using {tool}",
    ),
    (
        "event",
        "On {day} {user} sent {person} the {paper} about {subject}.",
        "writing to {person}|paperwork|following up an email",
    ),
    (
        "entity",
        "{person} {title}, whom {user} met in {town}, knows a lot about {subject}.",
        "asking someone about {subject}|old contacts|networking",
    ),
    (
        "general",
        "{user} read an article on {subject} that {person} had shared.",
        "things to read|learning about {subject}",
    ),
    (
        "preference",
        "{user} watched the film {title} with {person}, and found it slow.",
        "what to watch|film recommendations|a night in",
    ),
    (
        "event",
        "On {day} {user} tried {sport} with {person} for an hour.",
        "exercise ideas|weekend activities|{sport}",
    ),
    (
        "event",
        "{user} had a {ache} around {day}, which passed in a few days.",
        "health history|feeling unwell|seeing a doctor",
    ),
    (
        "event",
        "On {day} {user} paid ${sum} to have the {thing} in the {room} repaired.",
        "home repairs|household spending|the {thing} breaks",
    ),
    ("event", "{user} gave {person} a {thing} as a birthday present on {day}.", "gift ideas|birthdays"),
    (
        "event",
        "On {day} {user} had a meeting with {person} about the {title} {paper}.",
        "past meetings|work history|the {title} project",
    ),
    (
        "general",
        "{user} thought about painting the {room} and moving the {thing}, but left it.",
        "decorating|plans for the home",
    ),
    (
        "event",
        "{user} cancelled a ${sum} {tool} subscription on {day}.",
        "subscriptions|saving money|monthly bills",
    ),
)


def facts(user: str, before: date, count: int) -> Iterator[tuple[date, dict[str, Any]]]:
    """Each with the day on which it was said, as the fields of a fact."""
    chance = random.Random(0)
    for _ in range(count):
        category, content, cues = chance.choice(_PATTERNS)
        day = before - timedelta(chance.randrange(1, 700))
        words = {slot: chance.choice(choices.split()) for slot, choices in _WORDS.items()}
        named = [words[slot] for slot in ("person", "town", "tool", "shop") if f"{{{slot}}}" in content]
        yield (
            day,
            {
                "content": content.format(
                    user=user, day=f"{day.day} {day:%B %Y}", sum=chance.randrange(9, 400), **words
                ),
                "category": category,
                "cues": cues.format(**words).split("|"),
                "entities": named,
                "event_date": day.isoformat() if "{day}" in content else None,
                "importance": chance.choice((0.2, 0.3, 0.3, 0.4, 0.4, 0.5, 0.6)),
            },
        )
