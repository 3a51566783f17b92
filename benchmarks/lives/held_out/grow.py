"""Grow tomas.json and maya.json, in this folder, to 1,500 facts each by adding four earlier years.

    python grow.py [OUTPUT_FOLDER]

The people are invented and the patterns model-written. The seed is fixed, so every run gives the same files.

In the tables below, `@topic|months|last year|work` starts a topic (the last three are optional; `work` means working days), and other lines are
`kind importance|what the user says|the fact|cue;cue|value;value`. A value `a>b` fills {x} and {y}, `~` is the person's name, and
other slots come from the word lists. Each value is used once; patterns of a kind in REPEATED are drawn again to fill the life.
"""

# ruff: noqa: E501 - each pattern is one line of a table

import json
import random
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

Json = dict[str, Any]

HERE = Path(__file__).parent
SEED, FACTS, CHAT_DAYS = 7, 1500, 260
FIRST, LAST = date(2022, 7, 1), date(2026, 6, 15)
CATEGORIES = {
    "once": "event",
    "again": "event",
    "plan": "event",
    "fix": "case",
    "spell": "entity",
    "weekly": "entity",
    "is": "entity",
    "likes": "preference",
    "rule": "instruction",
    "how": "procedure",
}
REPEATED = ("again", "plan")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday")
OPENERS = (
    "",
    "",
    "",
    "For the record: ",
    "Quick one. ",
    "Before I forget: ",
    "Make a note. ",
    "By the way, ",
    "One more thing. ",
)
REPLIES = ("Noted.", "Got it.", "Saved.", "Understood.", "Will do.", "Okay.")
DATED = ("On {day} {fact}.", "On {day}, {fact}.", "{fact} on {day}.", "{fact} ({day}).")


@dataclass(frozen=True)
class Person:
    name: str
    date_format: str
    words: dict[str, str]
    table: str
    idle: tuple[str, ...] = ()


@dataclass(frozen=True)
class Topic:
    name: str
    months: range
    last_year: int
    at_work: bool

    def allows(self, day: date) -> bool:
        off = day.weekday() > 4 or day.month == 8 or (day.month == 12 and day.day > 19)
        return day.month in self.months and day.year <= self.last_year and not (self.at_work and off)


@dataclass(frozen=True)
class Pattern:
    topic: Topic
    kind: str
    importance: float
    said: str
    fact: str
    cues: list[str]
    values: list[str]


@dataclass(frozen=True)
class Draw:
    pattern: Pattern
    slots: dict[str, str]


def parse(table: str) -> list[Pattern]:
    patterns = []
    for block in table.split("\n@")[1:]:
        heading, *lines = block.strip().splitlines()
        name, months, year, work = (heading + "|||").split("|")[:4]
        first, last = map(int, (months or "1-12").split("-"))
        topic = Topic(name, range(first, last + 1), int(year or LAST.year), bool(work))
        for line in lines:
            head, said, fact, cues, values = line.split("|")
            kind, importance = head.split()
            patterns.append(
                Pattern(topic, kind, float(importance), said, fact, cues.split(";"), values.split(";"))
            )
    return patterns


def draw_all(person: Person, count: int, rng: random.Random) -> list[Draw]:
    """Every value of every pattern, then repeatable ones until there are enough. No sentence is said twice."""
    patterns = parse(person.table)
    draws: dict[str, Draw] = {}

    def draw(pattern: Pattern, value: str) -> None:
        slots = {slot: rng.choice(words.split(";")) for slot, words in person.words.items()}
        slots["x"], _, slots["y"] = value.partition(">")
        slots |= {
            "small": str(rng.randint(12, 60)),
            "big": str(rng.randint(65, 149)),
            "few": str(rng.randint(2, 9)),
            "weekday": rng.choice(WEEKDAYS),
        }
        draws.setdefault(pattern.said.format(**slots, date=""), Draw(pattern, slots))

    for pattern in patterns:
        for value in pattern.values:
            draw(pattern, value)
    repeated = [pattern for pattern in patterns if pattern.kind in REPEATED]
    while len(draws) < count:
        pattern = rng.choice(repeated)
        draw(pattern, rng.choice(pattern.values))
    return list(draws.values())


def into_sessions(draws: list[Draw], zone: ZoneInfo, rng: random.Random) -> list[tuple[datetime, list[Draw]]]:
    """Chats of one to three different patterns on one topic, in order of time."""
    days = [FIRST + timedelta(n) for n in rng.sample(range((LAST - FIRST).days), CHAT_DAYS)]
    by_topic: dict[Topic, list[Draw]] = defaultdict(list)
    for one in rng.sample(draws, len(draws)):
        by_topic[one.pattern.topic].append(one)
    sessions: dict[datetime, list[Draw]] = {}
    for topic, waiting in by_topic.items():
        allowed = [day for day in days if topic.allows(day)]
        while waiting:
            start = datetime.combine(
                rng.choice(allowed), time(rng.randint(7, 22), rng.choice((0, 15, 30, 45))), zone
            )
            if start in sessions:
                continue
            chat, size = [waiting.pop()], rng.randint(1, 3)
            while (
                waiting and len(chat) < size and all(waiting[-1].pattern is not one.pattern for one in chat)
            ):
                chat.append(waiting.pop())
            sessions[start] = chat
    return sorted(sessions.items(), key=lambda session: session[0])


def make_fact(one: Draw, person: Person, today: date, rng: random.Random) -> Json:
    pattern, kind = one.pattern, one.pattern.kind
    later = today + timedelta(rng.randint(4, 20) if kind == "plan" else rng.randint(21, 60))
    if later.weekday() > 3:
        later += timedelta(7 - later.weekday())
    text = pattern.fact.format(**one.slots, date=person.date_format.format(later)).replace("~", person.name)
    happened = kind in ("once", "again", "fix")
    shape = DATED[0] if kind == "fix" else rng.choice(DATED) if happened else "{fact}."
    content = shape.format(day=person.date_format.format(today), fact=text)
    names = re.findall(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)*", pattern.fact.format(**one.slots, date=""))
    fact: Json = {
        "content": content[0].upper() + content[1:],
        "quote": pattern.said.format(**one.slots, date=f"{later.day} {later:%B}"),
        "topic": pattern.topic.name,
        "category": CATEGORIES[kind],
        "importance": round(min(1.0, max(0.05, pattern.importance + rng.uniform(-0.1, 0.1))), 2),
        "event_date": str(today) if happened else str(later) if kind == "plan" else None,
        "event_end": None,
        "entities": [name for name in dict.fromkeys(names) if name.rstrip("s") not in (*WEEKDAYS, "Year")],
        "cues": pattern.cues,
        "everywhere": True,
        "supersedes": [],
    }
    if kind == "plan":
        fact["planned"] = True
    if kind in ("spell", "weekly"):
        fact |= {"valid_from": str(today), "valid_until": str(later)}
    if kind == "weekly":
        fact["recurs"] = f"FREQ=WEEKLY;BYDAY={one.slots['weekday'][:2].upper()};UNTIL={later:%Y%m%d}"
    return fact


def check(life: Json, older: list[Json]) -> None:
    """The scorer finds a fact by its quote, so each is said once; and no older fact may pass for a probe's answer."""
    talk = "\n".join(message["content"] for message in life["history"])
    taken = re.compile(
        "|".join(pattern for probe in life["probes"] for pattern in probe["expected"] + probe["stale"]), re.I
    )
    faults = [f"said twice: {fact['quote']}" for fact in older if talk.count(fact["quote"]) != 1]
    faults += [
        f"answers a probe: {fact['content']}"
        for fact in older
        if taken.search(f"{fact['content']}\n{fact['quote']}")
    ]
    if len({fact["content"] for fact in life["facts"]}) != len(life["facts"]):
        faults.append("two facts have the same content")
    if faults:
        raise ValueError("\n".join(faults))


def grow(person: Person) -> Json:
    rng, stem = random.Random(SEED), person.name.lower()
    life: Json = json.loads((HERE / f"{stem}.json").read_text("utf-8"))
    draws = draw_all(person, FACTS - len(life["facts"]), rng)
    older: dict[str, list[Json]] = {"history": [], "facts": [], "summaries": []}
    for number, (start, chat) in enumerate(into_sessions(draws, ZoneInfo(life["timezone"]), rng), 1):
        session = {"session_id": f"{stem}-old-{number:04}"}
        facts = [session | make_fact(one, person, start.date(), rng) for one in chat]
        turns = [
            turn
            for fact in facts
            for turn in (
                ("user", f"{rng.choice(OPENERS)}{fact['quote']}."),
                ("assistant", rng.choice(REPLIES)),
            )
        ]
        older["history"] += [
            session
            | {"role": role, "content": text, "timestamp": (start + timedelta(seconds=40 * n)).isoformat()}
            for n, (role, text) in enumerate(turns)
        ]
        older["facts"] += facts
        lead = max(facts, key=lambda fact: fact["importance"])
        older["summaries"].append(
            session
            | {"summary": f"{person.name} gave notes on {lead['topic']}. {lead['content']}", "open": []}
        )
    for key, rows in older.items():
        life[key] = rows + life[key]
    life["probes"] += [
        {
            "id": f"chance-{n:02}",
            "kind": "chance",
            "message": message,
            "expected": [],
            "also_relevant": [],
            "stale": [],
        }
        for n, message in enumerate(person.idle, 1)
    ]
    life["about"] += (
        " Four earlier years were added by grow.py; the person is invented and the data model-written."
    )
    check(life, older["facts"])
    return life


TOMAS = Person(
    name="Tomas",
    date_format="{0.day} {0:%B %Y}",
    words={
        "friend": "Niall;Petra;Howard;Asha;Dougie;Carys;Mateo;Bronwen;Idris;Joyce;Lorcan;Shirin",
        "colleague": "Mr Baines;Ms Okoro;Dr Lindley;Mrs Tranter;Mr Qureshi;Ms Whitlock;Mr Eze;Miss Garrity",
        "year": "Year 7;Year 8;Year 9;Year 10;Year 11;Year 12",
        "kid": "Hazel;Felix",
        "hour": "9.20;10.40;11.30;1.15;2.45;3.50;4.10",
        "verdict": "excellent;disappointing;better than expected;forgettable;good fun;overrated",
    },
    table="""
@Teaching|||work
again .25|Taught {x} to {year} and it overran by {few} minutes|~'s {year} lesson on {x} overran by {few} minutes|pacing a lesson;reusing old plans|moles;ionic bonding;rates of reaction;cracking;isotopes;equilibrium;titration
again .3|{year} averaged {small}% on the {x} test|~'s {year} class averaged {small}% on the {x} test|comparing results;weak topics|energetics;atomic structure;acids;organic;bonding;quantitative
likes .5|The best way I've found into {x} is {y}|~ likes to introduce {x} with {y}|lesson starters;explaining a hard idea|moles>bags of rice;diffusion>a peeled orange;polymers>paper clips;catalysts>liver and peroxide;density>cans of cola;half-life>dice
rule .8|In my slides never use {x}|never use {x} in ~'s slides|making a presentation;classroom display|animations;red on green;clip art;more than six lines;all capitals
@Exams|1-6||work
again .3|Marked {small} {x} scripts tonight|~ marked {small} {x} scripts|workload;assessment season|Year 10 exam;resit;A level mock;end-of-unit;Year 9 baseline
plan .5|Moderation of {x} with {colleague} is on {date}|~ moderates {x} with {colleague} on {date}|department deadlines;standardising|lab books;long answers;practical endorsements;predicted grades
is .45|Candidates always drop marks on {x}|~ finds that exam candidates always lose marks on {x}|revision advice;common mistakes|units;state symbols;significant figures;lines of best fit;balancing charges;command words
@Lab|||work
again .25|{year} broke {few} {x} today|~'s {year} class broke {few} {x}|breakages;stock levels|burettes;beakers;thermometers;boiling tubes;pipettes;crucibles
is .5|The {x} live in {y}|in ~'s department the {x} are kept in {y}|finding equipment;setting up a practical|spare goggles>the S2 cupboard;pH probes>the prep room fridge;molecule kits>tray 14;spill kits>the corridor locker;balances>the S1 side bench;gas syringes>the top store
rule .9|Never plan {x} without {y}|never plan {x} for ~ without {y}|risk assessment;dangerous demonstrations|thermite>an outdoor space;alkali metals>safety screens;the whoosh bottle>a new bottle;hydrogen balloons>ear defenders;dry ice>thick gloves
fix .5|The {x}, cured by {y}|in ~'s lab the {x}; the cure was {y}|faulty apparatus;practical going wrong|gas taps were dead>resetting the cut-off;balance drifted>moving it from the window;still ran dry>descaling it;colorimeter read zero>a new bulb;power packs tripped>shorter leads
@Colleagues|||work
again .2|Covered {x} for {colleague}|~ covered {x} for {colleague}|favours owed;swapping lessons|a French lesson;bus duty;detention;registration;a PE lesson;lunch duty
is .45|{x} is the one to ask about {y}|at ~'s school {x} is the person to ask about {y}|who handles what;help at work|Mr Baines>the timetable;Ms Okoro>exam access;Dr Lindley>university references;Mrs Tranter>minibus bookings;Mr Qureshi>passwords;Ms Whitlock>first aid
once .4|My old trainee {x} has got a job in {y}|~'s former trainee {x} got a job in {y}|past mentees;writing references|Elin>Rotherham;Jacob>Derby;Sana>Leeds;Owen>Barnsley;Thea>Hull
@School communication|||work
again .3|Phoned a {year} parent about {x}|~ phoned a {year} parent about {x}|contact with home;behaviour records|lateness;a lost textbook;rudeness;a big improvement;copied homework;phone use
rule .75|In school reports avoid the phrase {x}|avoid the phrase '{x}' in ~'s school reports|end-of-year comments;tone with families|could do better;lazy;bright but;a pleasure to teach;must try harder
once .3|Sent the newsletter piece on {x}|~ sent a school newsletter piece on {x}|department publicity;past articles|the crystal contest;science week;the olympiad;new lab stools;women in chemistry
@School tech|||work
fix .5|At school the {x}, sorted by {y}|~'s school {x}; it was sorted by {y}|classroom IT trouble;same fault again|projector went yellow>reseating the cable;whiteboard pen was offset>recalibrating;laptop had no sound>changing the output;register froze>clearing the cache;copier jammed>fanning the paper;clicker died>a new dongle
is .35|My spreadsheet for {x} is called {y}|~'s spreadsheet for {x} is called {y}|finding a file;department records|seating plans>Rooms;textbook loans>Books Out;the budget>Pennies;test scores>Tracker;trip money>Coach List
again .15|IT took {few} days to replace my {x}|school IT took {few} days to replace ~'s {x}|helpdesk delays;broken kit|charger;keyboard;ID badge;mouse;HDMI lead
@School trips|3-6||work
plan .55|Taking {year} to {x} on {date}|~ takes {year} to {x} on {date}|days out of school;consent forms|Magna;the water works;the university labs;Kelham Island;the mining museum
how .55|For a trip's {x} I {y}|for a school trip's {x}, ~ will {y}|organising an outing;paperwork steps|headcount>number the pupils and count twice;medication>sign it out and carry it;payments>open a ParentPay item then chase weekly;approval>fill in Evolve then see the head
once .3|The {x} visit was {verdict}|~ rated the school visit to {x} as {verdict}|choosing an outing;repeat bookings|Jodrell Bank;Drax;Catalyst;the Big Bang Fair;Cadbury World
@Science club|||work
again .2|{small} kids came to club for {x}|{small} pupils came to ~'s science club for {x}|popular activities;attendance|slime;bottle rockets;bath bombs;invisible ink;lemon batteries;flame colours
once .55|Club won a grant from {x} for {y}|~'s science club won a grant from {x} for {y}|funding sources;past bids|the PTA>microscopes;the Rotary>a telescope;the RSC>spectroscopes;a steel firm>lab coats
likes .35|I'm never doing {x} at club again|~ will not repeat {x} at science club|planning activities;messy failures|egg drops;cornflour pools;stink bombs;tie-dye;glitter jars
@Allotment|4-9
again .15|Picked {few} lots of {x} this week|~ picked {few} lots of {x} at the allotment|harvest records;gluts|courgettes;runner beans;raspberries;chard;beetroot;salad leaves
again .25|Sowed {few} rows of {x}|~ sowed {few} rows of {x}|sowing dates;what grew where|broad beans;carrots;peas;parsnips;leeks;radishes
once .35|{x} ruined the {y} this year|{x} ruined ~'s {y}|crop failures;garden trouble|pigeons>cabbages;rust>onions;sawfly>gooseberries;frost>dahlias;wind>sweetcorn;drought>celeriac
likes .4|For {x} I swear by {y}|~'s favourite variety of {x} is {y}|seed orders;what to grow|potatoes>Charlotte;tomatoes>Sungold;squash>Crown Prince;kale>Nero di Toscana;peas>Hurst Greenshaft;rhubarb>Timperley Early
@Garden|3-10
again .15|Spent £{small} on {x} for the back yard|~ spent £{small} on {x} for the back yard|outdoor spending;nursery visits|compost;pots;bulbs;trellis;bird food;gravel
is .3|The {x} is planted by the {y}|~'s {x} grows by the {y}|pruning;what is where outside|clematis>back door;fig>south wall;lavender>gate;fern>water butt;rose>bins
once .2|Saw a {x} in the yard|~ saw a {x} in his yard|wildlife;nature notes|goldcrest;fox;sparrowhawk;toad;hawk moth
@Car
again .3|Put £{small} of diesel in at {x}|~ bought £{small} of diesel at {x}|fuel spending;running costs|Tesco;Meadowhall;Woodall services;Morrisons;Bakewell
once .45|The Octavia needed {x}, £{big}|the Octavia needed {x}, costing £{big}|repair spending;garage history|a battery;a wing mirror;a coil spring;glow plugs;an air-con regas;a drop link;wheel alignment
fix .5|The car's {x}, and the answer was {y}|~'s car's {x}; the answer was {y}|dashboard warning;motoring faults|tyre light came on>resetting the pressures;boot would not open>greasing the latch;washers stopped>clearing the filter;radio locked>holding the power button;windows misted>a new pollen filter
@Cycling
again .2|Rode {small} km out to {x}|~ cycled {small} km on a ride to {x}|bike routes;fitness|Hathersage;Bradfield;Ladybower;Grindleford;Rother Valley
once .3|Fitted {x} to the Brompton|~ fitted {x} to his Brompton|bike maintenance;spares|a new chain;brake pads;Marathon tyres;a dynamo light;a leather saddle
likes .4|I avoid cycling along {x}|~ avoids cycling along {x}|route planning;road safety|the tram tracks;Penistone Road;the ring road;the canal after dark
@House
fix .55|At home the {x}, and what worked was {y}|~'s {x}; what worked was {y}|household repairs;DIY a second time|washing machine would not drain>emptying the coin trap;shower dribbled>descaling the head;bedroom radiator gurgled>bleeding it;toilet kept running>a new washer;fridge pooled water>clearing the drain hole;oven tripped the power>a new element;back door stuck>planing it
is .55|The {x} is {y}|the {x} in ~'s house is {y}|finding things at home;instructions for a tradesman|fuse box>at the cellar head;gas meter>under the front steps;ladder>behind the shed;radiator key>in the dresser;drain cover>under the big pot
again .2|Paid £{small} to have the {x} cleaned|~ paid £{small} to have the {x} cleaned|upkeep;home spending|windows;gutters;oven;chimney;stair carpet
plan .45|Someone's coming about the {x} on {date} at {hour}|a tradesman visits ~ about the {x} on {date} at {hour}|waiting in;home appointments|boiler service;smart meter;loose slates;damp wall;aerial
@Tradespeople
is .5|{x} is our {y}|~'s {y} is {x}|who to call;recommending a trade|Dean Hobson>electrician;Wasim>roofer;Trish>decorator;Old Len>chimney sweep;Kacper>joiner
once .4|Got a builder's price of £{few},000 for {x}, not going ahead|~ declined a builder's price of £{few},000 for {x}|old estimates;cost of improvements|a porch;repointing;tanking the cellar;a new patio;a garden wall
rule .7|Don't ever book {x} again, they {y}|never book {x} for ~, because they {y}|hiring someone;firms to avoid|Apex Drains>doubled the bill;QuickGlaze>cracked a sill;Hallam Skips>blocked the road;BrightClean>never came
@Home tech
fix .5|On Badger {x}, fixed with {y}|on ~'s server Badger {x}; it was fixed with {y}|server trouble;self-hosting notes|subtitles lagged>a re-encode;the fan screamed>a dusting;the certificate expired>a renewal timer;posters went missing>a metadata refresh;the clock drifted>chrony;SSH refused him>key permissions
again .15|Ripped {few} more {x} discs|~ ripped {few} {x} discs to his server|media collection;disk usage|Ghibli;Attenborough;Bach;Czech fairy tale;Pixar
rule .9|Never expose {x} to the internet|never expose ~'s {x} to the internet|port forwarding;network security|photo archive;router admin page;printer;backup share
@Money
again .3|Moved £{big} into the {x} pot|~ moved £{big} into the {x} savings pot|budgeting;money set aside|holiday;car;Christmas;roof;rainy day;school uniform
is .7|Our {x} is with {y}|~'s {x} is with {y}|financial paperwork;which provider|joint account>First Direct;life cover>Aviva;ISA>Vanguard;credit card>John Lewis;children's saving>Coventry
rule .95|Never sign me up for {x}|never sign ~ up for {x}|checkout options;financial offers|buy now pay later;extended warranties;store cards;auto-renewing trials;crypto
@Bills
again .25|The {x} bill came to £{big}|~'s {x} bill came to £{big}|household outgoings;price rises|gas;electricity;water;mobile
once .3|Stopped paying for {x}|~ stopped his subscription to {x}|recurring charges;cutting costs|Netflix;New Scientist;Audible;the veg box;Dropbox
once .3|Got £{small} back from {x} after complaining|~ got £{small} back from {x} after a complaint|refunds;disputes|Yorkshire Water;Northern Rail;Currys;Royal Mail;the council
@Health
once .4|Had {x} this week, on the mend|~ was getting over {x}|medical history;sick days|flu;a stiff neck;a stye;tonsil pain;food poisoning;a verruca
plan .5|I've got {x} on {date} at {hour}|~ has {x} on {date} at {hour}|medical appointments;time off|an eye test;an asthma review;a blood test;a hearing check;a dental check-up
spell .65|I'm off {x} until {date}|~ is avoiding {x} until {date}|what he can have;temporary restrictions|coffee;alcohol;running;heavy lifting;sugar
is .85|For medical forms, {x}|~'s medical history: {x}|questions from a doctor;insurance declarations|appendix out in 1999;blood group A negative;father had a stroke at 70;never smoked;left ankle pinned in 2008
@Children's health
again .3|{kid} was off school {few} days with {x}|{kid} was off school for {few} days with {x}|childhood illnesses;absence record|a cold;a temperature;a tummy bug;earache;a cough
once .45|{x} hurt {y} today, nothing broken|{x} hurt {y}, without a fracture|past injuries;accidents|Hazel>her ankle;Hazel>a finger;Felix>his chin;Felix>his elbow;Hazel>her knee
plan .5|{kid} sees the {x} on {date}|{kid} sees the {x} on {date}|children's appointments;leaving work early|dentist;optician;school nurse;GP;podiatrist
@Children's activities
weekly .45|{x} has {y} on {weekday}s until {date}|{x} has {y} on {weekday}s until {date}|after-school clubs;lifts|Hazel>drama;Felix>football;Hazel>netball;Felix>Lego club;Hazel>guitar;Felix>gymnastics
once .35|{x} got a certificate for {y}|{x} earned a certificate for {y}|proud moments;news for grandparents|Felix>swimming ten metres;Hazel>lead belaying;Felix>kindness;Hazel>a maths challenge;Hazel>cycling proficiency
again .2|Paid £{small} for {kid}'s {x}|~ paid £{small} for {kid}'s {x}|cost of hobbies;kit|trainers;holiday club;goggles;costume;club fees
@Children's school|||work
plan .5|{kid}'s {x} is on {date}|{kid}'s school {x} is on {date}|school dates;family diary|parents' evening;class assembly;photo day;book fair;non-uniform day
once .25|Helped {kid} with a project on {x}|~ helped {kid} with a project on {x}|homework;past school work|the Romans;rivers;owls;the Blitz;Egypt;recycling
again .1|{kid} has lost another {x}, £{small} to replace|{kid} lost a {x} that cost £{small} to replace|lost property;name labels|jumper;coat;PE kit;school bag
@Family
once .3|Gave {x} {y} and it went down well|~ gave {x} {y}, which went down well|past presents;not repeating a gift|Felix>a marble run;Hazel>a chalk bag;Felix>a torch;Hazel>headphones;Felix>a scooter;Hazel>a sketchbook
rule .85|House rule, no {x}|~'s house rule is no {x}|parenting decisions;what the children may do|phones at the table;screens before school;fizzy drinks on weekdays;devices in bedrooms;photos of the children online
is .35|{x} friend from school is {y}|{x} friend from school is {y}|sleepovers;party invitations|Hazel's>Amara;Felix's>Otis
again .2|Took the kids to {x}, it was {verdict}|~ took the children to {x} and found it {verdict}|days out;rainy weekends|the ice rink;Weston Park Museum;the butterfly house;the cinema;the lido;bowling
@Imogen
once .35|Bought Imogen {x} as a present|~ gave Imogen {x}|past presents;not repeating a gift|a flask;theatre tickets;a head torch;a lemon tree;a print of Stanage;a massage voucher
likes .5|Imogen can't abide {x}|Imogen dislikes {x}|planning for his wife;things to avoid|surprise parties;lilies;musicals;camping in rain;liquorice
plan .45|Imogen has a {x} study day on {date}|Imogen has a study day on {x} on {date}|who does the school run;her shifts|resuscitation;safeguarding;infant feeding;water birth
@Mum
again .3|Posted Mum some {x}, £{small} with postage|~ posted his mother Zdenka {x} for £{small}|parcels to Czechia;things she likes|tea;marmalade;photos;slippers;shortbread
once .45|Mum had her {x} replaced|Zdenka had her {x} replaced|upkeep of her flat;helping from afar|fridge;front door;television;glasses;boiler
likes .4|Mum loves {x}|~'s mother Zdenka loves {x}|things to talk about;treating her|Janacek;mushroom picking;geraniums;ice hockey;poppy seed cake
is .55|Mum's {x} is {y}|Zdenka's {x} is {y}|contacts in Brno;her affairs|GP>Dr Kralova;bank>Ceska sporitelna;tram stop>Grohova;oldest friend>Milada
@Relatives
is .4|My cousin {x} works as {y}|~'s cousin {x} works as {y}|extended family;who does what|Pavel>a beekeeper;Jitka>a pharmacist;Ondrej>a welder;Klara>a pilot;Vojta>a baker
once .3|Sent Radek {x}|~ sent his brother Radek {x}|past presents;parcels|a Blades scarf;a railway atlas;walking socks;Henderson's Relish;a model tram
again .25|Ruth and Geoff stayed {few} nights and {x}|Ruth and Geoff stayed {few} nights with ~ and {x}|in-laws visiting;guests|did the garden;minded the children;brought a cold;mended the gate
@Friends
again .2|Met {friend} at {x} for a catch-up|~ met {friend} at {x}|social life;when they last met|the Fat Cat;the Hallamshire House;the park cafe;the Showroom;the market
once .35|Lent {friend} my {x}|~ lent {friend} his {x}|missing belongings;borrowed things|drill;tent;roof bars;jam pan;wheelbarrow;projector
is .45|{x} is a friend from {y}|{x} is ~'s friend from {y}|who someone is;guest lists|Niall>university;Petra>Czech school;Howard>teacher training;Asha>antenatal class;Dougie>five-a-side;Carys>the old street
@Choir
once .35|We performed {x} tonight|~'s choir performed {x}|past repertoire;concert history|the Faure Requiem;Messiah;Carmina Burana;Elijah;the Rachmaninov Vespers;the Creation
again .15|Keep going wrong at bar {small} of the {x}|~ kept going wrong at bar {small} of the {x}|singing practice;tricky entries|Bruckner;Tallis;Rutter;Brahms;Byrd
plan .4|Extra rehearsal for {x} on {date}|~ has an extra rehearsal for {x} on {date}|busy evenings;singing commitments|the basses;the semi-chorus;a wedding;the recording
@Cat
again .2|Pepper brought in {x}, that's {few} this year|Pepper the cat brought in {x}, making {few} that year|pet antics;hunting|a mouse;a moth;a sock;a frog
once .4|Vet charged £{big} for Pepper's {x}|the vet charged £{big} for Pepper's {x}|pet costs;animal's history|tooth extraction;booster;torn ear;x-ray;eye infection
likes .35|Pepper hates {x}|Pepper the cat hates {x}|keeping the pet calm;her quirks|the hoover;her carrier;collars;scented litter;closed doors
@Food
again .15|Made {x} for tea, {few} out of ten|~ cooked {x} and scored it {few} out of ten|dinner ideas;recipes tried|fish pie;dhal;risotto;goulash;shakshuka;baked potatoes
how .4|My trick for {x} is to {y}|~'s method for {x} is to {y}|cooking technique;family recipes|chips>parboil, dry, then roast;rice>rinse, boil, then rest;rice pudding>bake it low and stir twice;potato pancakes>grate, squeeze, then fry;custard>warm the milk first
likes .4|I'm very partial to {x}|~ is fond of {x}|treats;shopping list|pickled herring;dark chocolate;horseradish;plum jam;smoked cheese
@Eating out
again .25|Lunch with {friend} at {x} was {verdict}|~ had lunch with {friend} at {x} and found it {verdict}|restaurant history;places tried|a noodle bar;a tapas place;the Turkish grill;a dosa cafe;a carvery
likes .45|I won't go back to {x}, {y}|~ will not return to {x}: {y}|booking a table;places to avoid|Luigi's>too loud;the Plough>rude staff;Harbour Fry>soggy batter;Cafe Nine>cash only
once .2|Tried {x} for the first time|~ first tried {x}|new foods;adventurous menus|kimchi;oysters;injera;bubble tea;jackfruit
@Travel|4-8|2025
once .5|Just back from {few} nights in {x}|~ came back from {few} nights in {x}|past holidays;places visited|Northumberland;Tenby;Krakow;Arran;Brittany;Ljubljana;Norfolk
again .3|Paid £{big} each for {x}|~ paid £{big} each for {x}|typical fares;holiday budget|flights to Prague;flights to Vienna;trains to London;ferry tickets;trains to Edinburgh
rule .7|When booking somewhere to stay, always check for {x}|when booking accommodation for ~, always check for {x}|choosing a cottage;hotel search|a kitchen;free parking;blackout curtains;a washing machine
@Reading||2025
once .3|Finished {x}, {verdict}|~ finished reading {x} and found it {verdict}|book recommendations;what he has read|Middlemarch;The Disappearing Spoon;Piranesi;Wolf Hall;The Good Soldier Svejk;H is for Hawk;Cloud Atlas;Longitude
once .2|Gave up on {x} at page {big}|~ abandoned {x} at page {big}|books not to suggest;unfinished reads|Ulysses;Dune;Sapiens;Moby-Dick;The Silmarillion
once .25|Started {x} as the bedtime story|~ started reading {x} at bedtime|children's books;reading aloud|The Hobbit;Moominland Midwinter;The Iron Man;Pippi Longstocking;Stig of the Dump
@Films and TV
once .2|Watched {x}, thought it {verdict}|~ watched {x} and thought it {verdict}|what to watch;already seen|Oppenheimer;Detectorists;Paddington 2;Arrival;Kolya;Local Hero;Apollo 13
likes .3|I'll watch anything with {x}|~ will watch anything with {x}|choosing a programme;favourite performers|Toby Jones;Olivia Colman;steam engines;Hannah Fry
again .1|Got {few} right on {x} tonight|~ got {few} answers right on {x}|quiz shows;trivia|University Challenge;Only Connect;Mastermind
@Walking
again .2|Walked up {x} with {friend}|~ walked up {x} with {friend}|hikes done;weekend outings|Win Hill;Mam Tor;Kinder;Stanage;Bleaklow;Higger Tor
is .35|For {x} the place to park is {y}|for {x}, ~ parks at {y}|starting a hike;Peak District logistics|Padley Gorge>the station;Stanage>Hooks Car;Kinder>Barber Booth;Derwent Edge>Fairholmes
once .25|Reproofed my {x}|~ reproofed his {x}|outdoor kit;wet weather|boots;cagoule;gaiters;rucksack
@Shopping
again .15|Ordered {x} for £{small}|~ ordered {x} for £{small}|past purchases;reordering|printer ink;a kettle;light bulbs;a doormat;bin liners;a hose
is .45|My size in {x} is {y}|~'s size in {x} is {y}|buying clothes;what fits|shoes>10;shirts>16 collar;trousers>34 long;gloves>large;jackets>42
once .2|Sent back the {x}, it was faulty|~ returned a faulty {x}|warranties;bad buys|toaster;steam mop;desk lamp;leaf blower;radio
@Documents
is .7|The {x} are kept in {y}|~ keeps the {x} in {y}|finding paperwork;proof for an application|birth certificates>the red box file;wills>the solicitor's safe;house deeds>the filing cabinet;car papers>the hall drawer
once .45|Renewed my {x}|~ renewed his {x}|expiry dates;admin done|driving licence;DBS check;railcard;GHIC;parking permit
rule .95|Never put my {x} in an email|never put ~'s {x} in an email|sensitive details;filling in forms|National Insurance number;bank details;date of birth;teacher number
@Neighbours
is .35|{x} lives at number {y}|~'s neighbour {x} lives at number {y}|people on the street;misdelivered post|Mr Sykes>37;Halima>45;young Callan>48;Mrs Frith>52
again .1|Took in {few} parcels for {x}|~ took in {few} parcels for {x}|deliveries;favours next door|Odile;Mr Sykes;Halima;Mrs Frith
once .3|Reported {x} to the council|~ reported {x} to the council|local problems;complaints made|a pothole;a dead streetlight;fly-tipping;a blocked drain;a missed bin
@Training|||work
plan .5|I'm on a {x} course on {date}|~ attends a course in {x} on {date}|professional development;cover needed|safeguarding;radiation protection;first aid;middle leadership;coaching
once .6|Passed my {x} assessment|~ passed his {x} assessment|qualifications;updating a CV|minibus;chartered teacher;examiner;fire marshal
likes .35|I've no patience for {x} on training days|~ dislikes {x} on training days|running a staff session;meeting formats|icebreakers;role play;learning styles;sticky notes
@Charity
again .2|Sponsored {friend} £{small} for {x}|~ sponsored {friend} £{small} for {x}|donations;gift aid|a marathon;a head shave;a lake swim;a bike ride
once .3|Volunteered at {x}|~ volunteered at {x}|community work;giving time|the food bank;parkrun;the repair cafe;a river clean-up;the school fair
once .15|Dropped the old {x} at the hospice shop|~ gave the old {x} to the hospice shop|decluttering;where things went|cot;records;curtains;golf clubs
@Czech
rule .65|When you write Czech for me, {x}|~'s rule for Czech text: {x}|translating;writing to Czechia|keep the diacritics;use vy with strangers;avoid Prague slang;put the day before the month
once .2|Taught the kids the Czech for {x}|~ taught his children the Czech for '{x}'|bilingual family;language practice|squirrel;good night;ice cream;rainbow;grandmother
is .4|Our Czech tradition at {x} is {y}|~'s family tradition at {x} is {y}|seasonal customs;heritage|Easter>dyeing eggs in onion skins;St Nicholas>boots on the windowsill;name days>cake at breakfast;All Souls>lighting a candle
@Games
again .1|Lost to {friend} at {x} again|~ lost to {friend} at {x}|games nights;rivalries|chess;cribbage;Scrabble;table tennis;darts
likes .3|{x} is a hit with the whole family|~'s family enjoys playing {x}|indoor entertainment;what to pack|Carcassonne;Uno;Dobble;Ticket to Ride;charades
again .15|Our quiz team came number {few} at {x}|~'s quiz team finished in position {few} at {x}|pub nights;team results|the Cobden;the PTA night;the Greystones;the church hall
@Heating|1-3
again .2|Boiler pressure was fine today, set the {x} valve to {few}|~ found the boiler pressure fine and set the {x} radiator valve to {few}|cold rooms;winter settings|kitchen;landing;study;bathroom
once .35|Draught-proofed the {x}|~ draught-proofed the {x}|keeping warm;energy saving|letterbox;loft hatch;cellar door;bay window;floorboards
fix .5|The thermostat {x}, put right by {y}|~'s thermostat {x}; it was put right by {y}|heating controls;house too cold|went blank>new batteries;lost its signal>pairing it again;read high>moving it off the sill;ignored the schedule>leaving holiday mode
@Storage
is .3|The {x} are up in the loft, in {y}|~ keeps the {x} in the loft, in {y}|finding stored things;clearing the attic|decorations>the green crate;baby clothes>vacuum bags;old lesson notes>banana boxes;sleeping bags>the trunk;train set pieces>a suitcase
once .4|Viewed a house in {x} out of curiosity, {y}|~ viewed a house in {x} out of curiosity: {y}|property market;moving home|Walkley>no garden;Dore>far too dear;Hillsborough>on a main road;Nether Edge>damp
again .1|Cleared {few} bags out of the {x}|~ cleared {few} bags of junk out of the {x}|tidying;tip runs|cellar;shed;box room;car boot
@Celebrations|12-12
once .35|We're doing {x} for Christmas dinner this year|~ chose {x} for that year's Christmas dinner|festive menus;past holidays|carp;a salmon;turkey
once .25|Got {x} in the staff Secret Santa|~ received {x} in the staff Secret Santa|small presents;office customs|a beaker mug;socks;a puzzle
once .25|Bought panto tickets at {x}|~ bought pantomime tickets at {x}|seasonal outings;theatre|the Lyceum;the City Hall;the Montgomery
@Phone
fix .4|My phone {x}, cured it by {y}|~'s phone {x}; he cured it by {y}|mobile trouble;gadget faults|would not charge>picking out lint;lost its contacts>turning sync on;kept dropping calls>a new SIM;filled up>clearing WhatsApp videos
rule .8|Don't send me reminders {x}|do not send ~ reminders {x}|notifications;when to interrupt|during lessons;after midnight;in rehearsals;more than twice for one thing
again .1|Screen time says {few} hours on {x} this week|~ spent {few} hours that week on {x} on his phone|digital habits;wasted time|the news;chess puzzles;podcasts;maps
@Sixth form|||work
again .35|Wrote {few} references for {x} applicants|~ wrote {few} references for {x} applicants|UCAS season;supporting students|medicine;pharmacy;engineering;dentistry
once .5|One of my old students got into {x}|a former student of ~'s got into {x}|success stories;open evening talk|Durham;Imperial;York;Bristol;Edinburgh
how .5|For a {x} I {y}|for a {x}, ~ will {y}|advising older pupils;university applications|personal statement>read it aloud, then cut a third;mock interview>ask three questions, then debrief;results day call>check clearing, then ring home
@Sport
again .1|Did {x} parkrun, came {big} in the list|~ finished in place {big} at {x} parkrun|running;Saturday exercise|Endcliffe;Hillsborough;Graves;Millhouses
once .2|Went to see {x} with {friend}|~ went to see {x} with {friend}|live matches;tickets|the snooker;the Steelers;the Blades;a Test match
likes .3|I've no interest in {x}|~ has no interest in {x}|small talk;choosing an event|golf;Formula One;boxing;horse racing
@Radio
likes .3|I listen to {x} while {y}|~ listens to {x} while {y}|audio suggestions;routines|Radio 3>marking;In Our Time>digging;Czech news>ironing;jazz>cooking
once .15|Heard a good programme about {x}|~ enjoyed a radio programme about {x}|conversation topics;lesson anecdotes|Mendeleev;peat bogs;bell founding;the Hanseatic League;dyes
""",
)

MAYA = Person(
    name="Maya",
    date_format="{0:%Y-%m-%d}",
    words={
        "friend": "Noor;Caleb;Yuki;Imani;Theo;Rosa;Wendell;Farah;Gil;Odette;Bao;Lucia",
        "colleague": "Devon;Mei;Arjun;Sofia;Kofi;Hannah;Luis;Ingrid",
        "service": "dockyard;manifest-api;ratecard;waybill;palletize;geofence",
        "hour": "10:30 am;11 am;11:45 am;1 pm;2:15 pm;3 pm",
        "verdict": "great;a letdown;better than expected;forgettable;really fun;overrated",
    },
    idle=(
        "where does the word biscuit come from",
        "why does a zebra have stripes",
        "who wore the iron crown of lombardy",
        "which museum has whistler's mother",
        "how big is the australian outback",
        "what did alchemists use an alembic for",
        "when did the US buy alaska",
        "is celery related to parsley botanically",
        "who wrote tess of the d'urbervilles",
        "why did the ottoman empire fall",
        "how long is an olympic pool",
        "why can't sound travel in a vacuum",
    ),
    table="""
@Incidents
fix .55|{service} was {x}, fixed by {y}|~'s {service} service was {x}; the fix was {y}|production outage;same error again|returning 502s>raising the keepalive timeout;leaking file handles>closing the CSV reader;timing out on startup>lazy-loading the config;dropping events>acking after the write;pegging the CPU>replacing a regex;rejecting tokens>syncing the clock;running out of disk>rotating logs
again .3|got paged for {x} on {service}, took {small} min|~ spent {small} minutes on a page for {x} on {service}|on-call history;noisy alerts|high latency;a failed health check;a 500 spike;replica lag;a stuck cron
once .45|wrote the postmortem for the {x}|~ wrote the postmortem for the {x}|lessons learned;past outages|DNS outage;duplicate label bug;expired certificate;leap day crash;bad config push
spell .55|I'm backup on-call for {x} until {date}|~ is backup on-call for {x} until {date}|availability;pager duty|dockyard;waybill;ratecard;geofence;palletize
@Databases
fix .55|postgres had {x}, solved with {y}|~'s Postgres database had {x}; she solved it with {y}|slow or failing db;SQL trouble|a deadlock on shipments>ordering the updates;a seq scan on events>a partial index;an integer id overflow>a bigint column;a bad query plan>running ANALYZE;a collation mismatch>a reindex;a full WAL disk>dropping a dead slot
rule .8|in schemas always {x}|in ~'s database schemas, always {x}|adding a column;designing a table|use timestamptz;name the constraints;index foreign keys;use plural table names;prefer text to varchar
again .25|backfilled {small}k rows of {x} in {service}|~ backfilled {small}k rows of {x} in {service}|data migrations;batch sizes|addresses;carrier codes;time zones;tracking numbers;weights
is .45|the {x} table is owned by {y}|at Northwind the {x} table is owned by {y}|who to ask about data;schema changes|customers>the CRM team;lanes>pricing;drivers>fleet;customs_docs>compliance;depots>operations
@CI
fix .5|CI broke on {x}, the fix was {y}|~'s CI broke on {x}; the fix was {y}|red build;pipeline failure|a stale cache>bumping the cache key;a missing libpq>the binary wheel;a Docker rate limit>a registry mirror;an alembic import error>setting the path;a shallow clone>fetch-depth 0;exit code 143>a longer timeout
again .2|got the {service} {x} job down to {few} min|~ cut the {service} {x} job to {few} minutes|build speed;pipeline tuning|lint;test;image build;type check
rule .7|in workflows always {x}|in ~'s CI workflows, always {x}|editing GitHub Actions;new pipeline|pin actions by SHA;set a job timeout;use read-only tokens;run lint first
@Deploys|||work
again .25|shipped {x} to {service} with {colleague}|~ and {colleague} shipped {x} to {service}|release history;brag document|pagination;audit logging;rate limiting;CSV export;bulk upload;retry logic
once .4|rolled back {service} because of {x}|~ rolled back {service} because of {x}|bad releases;deploy risks|a missing env var;a slow migration;a broken serializer;a wrong feature flag;a memory spike
how .65|to release {x} I {y}|to release {x}, ~ will {y}|shipping steps;release checklist|dockyard>tag, wait for the canary, then promote;waybill>drain workers, migrate, then restart;ratecard>freeze prices, deploy, then diff them;geofence>upload the shapes, then flip the flag
@Python
likes .55|in python I prefer {x} over {y}|in Python ~ prefers {x} to {y}|choosing a library;code style|pathlib>os.path;dataclasses>dicts;f-strings>format;ruff>flake8;structlog>print;enums>string constants
once .3|upgraded {service} to {x}|~ upgraded {service} to {x}|dependency versions;migration experience|Pydantic 2;SQLAlchemy 2;Python 3.11;psycopg 3;a newer FastAPI
rule .85|never use {x} in my code|never use {x} in ~'s code|writing a function;reviewing a diff|bare except;star imports;mutable defaults;eval;naive datetimes
@Testing
again .25|{x} is flaky in {service}, fails 1 in {few}|~ found {x} in {service} failing one run in {few}|unreliable tests;rerunning a build|test_eta_window;test_label_pdf;test_retry_backoff;test_login;test_csv_import
rule .7|in tests always {x}|in ~'s tests, always {x}|adding coverage;pytest conventions|freeze the clock;use factories;seed the randomness;block the network
again .15|{x} coverage is at {small}% now|coverage of ~'s {x} package reached {small}%|quality metrics;untested code|carriers;auth;reports;scheduling
@Code review|||work
again .15|reviewed {colleague}'s PR on {x}, left {few} comments|~ left {few} comments on {colleague}'s PR about {x}|feedback given;who worked on what|caching;auth;search;logging;webhooks
likes .5|in reviews I hate {x}|~ dislikes {x} in code reviews|preparing a change;etiquette|huge diffs;drive-by renames;unexplained approvals;commented-out code
fix .4|git mess: {x}, got out with {y}|~ had {x} in git and recovered with {y}|version control trouble;undoing a mistake|a lost commit>the reflog;a detached HEAD>a new branch;a huge file in history>filter-repo;a botched rebase>an abort and retry;line ending noise>gitattributes
@Architecture
once .65|we picked {x} for {service} because {y}|~'s team chose {x} for {service} because {y}|design rationale;revisiting a decision|REST>clients lacked gRPC;cron>Airflow was overkill;S3 storage>blobs slowed backups;a monorepo>shared models kept drifting;polling>carriers could not call back;UUID keys>ids leaked volume
once .45|we ruled out {x}, {y}|~'s team ruled out {x}: {y}|rejected options;technology proposals|Kafka>too much to operate;GraphQL>no client needed it;MongoDB>the data is relational;Lambda>cold starts;a service mesh>too few services
once .4|finished the design doc on {x}|~ finished a design doc on {x}|past proposals;writing an RFC|tenant isolation;API versioning;data retention;email retries;search indexing
@ledgerly|||work
again .3|closed a ledgerly ticket about {x} with {colleague}|~ and {colleague} closed a ledgerly ticket about {x}|billing work history;earlier changes|PDF layout;tax codes;late fees;dunning emails;address validation;statement exports
is .5|in ledgerly {x} lives in {y}|in ledgerly, {x} lives in {y}|finding code;repo layout|PDF rendering>app/pdf;tax logic>app/tax;auth>app/security;seed data>scripts/seed;email text>app/templates
is .45|the customer {x} wants invoices {y}|the ledgerly customer {x} wants invoices {y}|billing exceptions;account quirks|Cascade Timber>by post;Orca Foods>every two weeks;Rainier Steel>with PO numbers;Boreal>in French
@Colleagues|||work
is .45|{x} is our go-to for {y}|~'s colleague {x} is the go-to for {y}|who to ask at work;finding a reviewer|Devon>Terraform;Mei>query tuning;Arjun>carrier APIs;Sofia>design;Kofi>security;Hannah>analytics
again .15|paired with {colleague} on {x}|~ paired with {colleague} on {x}|collaboration;peer feedback|a profiler run;onboarding;a data fix;an API sketch;dashboards
once .35|{x} left the company for {y}|~'s coworker {x} left for {y}|former teammates;networking|Brent>a startup;Olga>grad school;Sam>Zillow;Tariq>a sabbatical
@Meetings|||work
plan .4|{x} with {colleague} on {date} at {hour}|~ has {x} with {colleague} on {date} at {hour}|work calendar;scheduling clashes|a 1:1;a roadmap review;an interview debrief;a vendor demo;a retro
weekly .4|{x} is on {weekday}s until {date}|~ has {x} on {weekday}s until {date}|standing meetings;free slots|the API guild;intern check-in;migration sync;bug triage
rule .7|my invites should always have {x}|~'s meeting invites should always have {x}|setting up a call;calendar etiquette|an agenda;a video link;a notes doc;optional people marked
@Career
once .6|my review said I should work on {x}|~'s performance review said to work on {x}|growth goals;self-assessment|delegating;estimates;visibility;saying no
once .4|turned down a recruiter from {x}|~ turned down a recruiter from {x}|job offers;companies in touch|Amazon;Convoy;Datadog;Expedia;Shopify
again .25|interviewed a {x} candidate with {colleague}|~ interviewed a {x} candidate with {colleague}|hiring;panel experience|junior;senior backend;SRE;data engineering
@Conferences|4-10|2025
once .45|got back from {x}, it was {verdict}|~ came back from {x} and found it {verdict}|events attended;work travel|PyCon in Salt Lake City;PyCon in Pittsburgh;PGConf in New York;North Bay Python;DjangoCon in Durham
once .4|gave a meetup lightning talk on {x}|~ gave a lightning talk on {x}|speaking experience;talk ideas|time zones;idempotency;type hints;slow queries;log hygiene
once .3|my proposal on {x} got rejected|~'s talk proposal on {x} was rejected|calls for papers;reworking an abstract|freight data;feature flags;boring tech;docstrings
@Side projects
is .35|I have a little project called {x}, it's {y}|~'s small project {x} is {y}|hobby code;portfolio|ferrywatch>a ferry delay bot;shelfie>a book list;drizzle>a rain alert;tilecount>a word game solver;sprout>a watering reminder
fix .4|my blog {x}, fixed by {y}|~'s blog {x}; she fixed it by {y}|personal site trouble;static hosting|failed to build>pinning Hugo;lost its CSS>correcting the base URL;had a broken feed>escaping ampersands;loaded slowly>resizing images
again .1|spent {few} hours on {x} tonight|~ spent {few} hours on {x}|evening tinkering;hobby time|ferrywatch;a GPX parser;Advent of Code puzzles;a Rust tutorial;map styles
@Dev setup
likes .5|my {x} of choice is {y}|~'s preferred {x} is {y}|setting up a machine;tool instructions|editor>Neovim;shell>fish;terminal>WezTerm;coding font>Iosevka;db client>pgcli
fix .4|laptop {x}, solved by {y}|~'s laptop {x}; it was solved by {y}|computer trouble;local environment|would not see the monitor>another cable;drained overnight>disabling wake on LAN;ran out of space>pruning Docker;had a clicking fan>compressed air
rule .95|never touch my {x} without asking|never change ~'s {x} without asking|running commands;automated cleanup|dotfiles;SSH config;git stashes;Downloads folder;global packages
@Writing
rule .7|don't use the word {x} when writing as me|do not use the word '{x}' when writing as ~|drafting a message;her voice|synergy;kindly;delve;utilize;folks
once .3|published a post about {x}|~ published a blog post about {x}|her articles;links to share|database indexes;on-call sanity;code reading;retry storms;mentoring
once .2|wrote {friend} a {x}|~ wrote {friend} a {x}|past correspondence;similar drafts|reference letter;condolence card;thank-you note;LinkedIn blurb
@Travel|3-10|2025
once .5|home from {few} days in {x}|~ came home from {few} days in {x}|past vacations;places visited|Chicago;Kyoto;Oaxaca;Montreal;Santa Fe;Maui;Copenhagen;Boise
again .25|my flight to {x} was {big} minutes late|~'s flight to {x} was {big} minutes late|airline reliability;past journeys|Sacramento;San Jose;Los Angeles;Minneapolis
rule .7|for hotels always look for {x}|for ~'s hotels, always look for {x}|booking a stay;comparing rooms|a real desk;late checkout;transit nearby;a fridge
likes .45|I always pack {x}|~ always packs {x}|packing list;getting ready to leave|earplugs;a power strip;tea bags;compression socks;a spare tote
@Hiking|5-10
again .25|hiked {x} with {friend}|~ hiked {x} with {friend}|trails done;weekend ideas|Mount Si;Rattlesnake Ledge;Lake 22;Snow Lake;Mailbox Peak;Wallace Falls
likes .35|{x} is on my hiking wishlist|~ wants to hike {x}|future adventures;permits|the Enchantments;the Wonderland Trail;Sahale Arm;the Hoh River
once .25|replaced my {x} for the trail|~ replaced her hiking {x}|outdoor gear;age of equipment|boots;poles;water filter;daypack;headlamp
@Winter sports|1-3|2025
again .25|did {few} runs at {x}|~ skied {few} runs at {x}|snow days;resorts tried|Crystal;Stevens Pass;Snoqualmie;Baker
once .25|paid ${big} for ski {x}|~ paid ${big} for ski {x}|snow gear;season costs|goggles;gloves;lessons;boot fitting
likes .35|on the slopes I avoid {x}|~ avoids {x} when skiing|planning a mountain day;ability|moguls;night sessions;tree runs;holiday crowds
@Dog
again .2|Biscuit destroyed another {x}, ${small} gone|Biscuit the dog destroyed a {x} worth ${small}|chewing;pet mischief|slipper;leash;cushion;toy;hat
plan .45|Biscuit has {x} on {date} at {hour}|Biscuit has {x} on {date} at {hour}|pet appointments;errands|grooming;a checkup;a nail trim;a training class
likes .4|Biscuit is scared of {x}|Biscuit the dog is scared of {x}|walks;briefing a sitter|skateboards;thunder;umbrellas;metal grates;geese
rule .9|never give Biscuit {x}|never give Biscuit {x}|dog treats;pet safety|rawhide;cooked bones;dairy;lamb kibble
@Jonas
once .35|gave Jonas {x} as a gift|~ gave Jonas {x}|past presents;not repeating a gift|a coffee grinder;a rain shell;concert tickets;a chef's knife;a star atlas
likes .5|Jonas can't stand {x}|Jonas dislikes {x}|plans as a couple;things to avoid|karaoke;olives;cruises;horror films;brunch lines
plan .4|Jonas has {x} on {date}|Jonas has {x} on {date}|partner's schedule;evenings alone|band practice;a work dinner;a soccer match;a late shift
@Anu||2024
once .35|sent Anu {x} just because|~ sent her sister Anu {x}|past presents;parcels|a scarf;a cookbook;masala chai;wool socks;a photo album
again .2|talked to Anu for {small} min about {x}|~ talked with Anu for {small} minutes about {x}|family calls;sister's news|daycare;their mom;old friends;a TV show;recipes
once .3|mailed Ila {x}|~ mailed Ila {x}|presents for a child;what she already has|picture books;rain boots;a stuffed otter;crayons;a puzzle
@Mom
again .25|helped mom with her {x} for {small} min|~ spent {small} minutes helping her mom with her {x}|family tech support;parent's chores|printer;tablet;taxes;insurance form;email
likes .45|mom loves {x}|~'s mom loves {x}|treating her mother;conversation ideas|jasmine plants;old Hindi songs;cricket;sudoku;mangoes
once .45|mom had her {x} checked, all fine|~'s mom had her {x} checked, with normal results|parent's medical history;test results|eyes;thyroid;hearing;heart;bone density
@Relatives
is .4|my cousin {x} is {y}|~'s cousin {x} is {y}|extended family;who does what|Ravi>a pilot;Deepa>a pediatrician;Kiran>a chef;Nisha>a teacher;Vik>an actuary
is .45|Jonas's {x} lives in {y}|Jonas's {x} lives in {y}|in-laws;mailing cards|dad>Duluth;aunt>Malmo;grandmother>Fargo;oldest friend>Tacoma
once .25|video call with the whole family for {x}|~ joined a family video call for {x}|celebrations;keeping in touch|a naming ceremony;an engagement;a graduation;a retirement
@Friends
again .2|had {x} with {friend}|~ had {x} with {friend}|social life;when they last met|lunch;coffee;a picnic;drinks;a long walk
is .45|I know {x} from {y}|~ knows {x} from {y}|who someone is;guest lists|Noor>college;Caleb>her first job;Yuki>climbing;Imani>book club;Theo>the dog park;Rosa>high school
once .3|{friend} borrowed my {x}|{friend} borrowed ~'s {x}|missing belongings;things lent|tent;stand mixer;snowshoes;drill;camera
plan .4|{friend}'s {x} is on {date}|~ is invited to {friend}'s {x} on {date}|social calendar;bringing something|housewarming;potluck;gallery opening;game night
@Cooking
again .15|made {x}, {few} out of 10|~ cooked {x} and scored it {few} out of 10|dinner ideas;recipes tried|chana masala;mapo tofu;lentil soup;gnocchi;shakshuka;bibimbap
how .4|for {x} I {y}|to make {x}, ~ will {y}|kitchen technique;her recipes|crispy tofu>press it, dust it, then bake;dosa>soak, grind, then ferment;cold brew>steep overnight, then filter;focaccia>fold, chill, then dimple
likes .45|I really don't like {x}|~ dislikes {x}|choosing dishes;grocery swaps|raw onion;licorice;okra;blue cheese;bitter melon
@Restaurants
again .2|takeout from the {x} place was {verdict}|~ found takeout from the {x} place {verdict}|ordering in;places tried|Ethiopian;pizza;Sichuan;falafel;taco;ramen
likes .4|my order at {x} is {y}|~'s usual at {x} is {y}|getting the usual;quick pickup|the coffee cart>an oat cortado;the bagel shop>sesame with tomato;the boba place>jasmine, half sweet;the bakery>a cardamom bun
likes .4|not going back to {x}, {y}|~ will not return to {x}: {y}|picking a spot;places to avoid|Fern Room>too loud;Slice Lab>cold food;Juniper Bar>hidden fees;Noodle Yard>a long wait
@Health
once .4|down with {x} this week|~ was down with {x}|medical history;sick days|the flu;a sinus infection;strep;a stomach bug;pink eye
plan .5|{x} on {date} at {hour}, remind me|~ has {x} on {date} at {hour}|medical appointments;time off|an eye exam;a physical;a dental cleaning;a skin check;a blood draw
spell .6|no {x} for me until {date}|~ is avoiding {x} until {date}|temporary restrictions;what she can do|caffeine;running;contact lenses;alcohol;climbing
is .85|for my medical history: {x}|~'s medical history: {x}|intake forms;questions from a doctor|wisdom teeth out in 2012;blood type B positive;diabetes on her father's side;a broken collarbone at 15
@Fitness
again .15|ran {few} km around {x}|~ ran {few} km around {x}|exercise log;routes|Green Lake;Discovery Park;Lake Union;Seward Park
weekly .35|doing {x} on {weekday}s through {date}|~ has {x} on {weekday}s until {date}|classes;weekly routine|yoga;pilates;lap swimming;kettlebells
once .35|finally managed {x}|~ managed {x} for the first time|milestones;training goals|a pull-up;a V4 boulder;a headstand;a half marathon
@Car||2025
again .25|paid ${small} for {x} for the car|~ paid ${small} for {x} for her car|driving costs;vehicle upkeep|gas;wiper blades;a wash;parking;washer fluid
fix .45|the Outback had {x}, turned out to be {y}|~'s Outback had {x}, which turned out to be {y}|vehicle noises;mechanic visits|a rattle>a loose heat shield;a squeal>worn pads;a hum>a wheel bearing;a musty smell>the cabin filter;a slow start>the battery
once .3|got a ${small} ticket for {x}|~ got a ${small} ticket for {x}|fines;city driving|an expired meter;street cleaning;a loading zone;a missed toll
@Apartment
once .35|landlord fixed the {x} within {few} days|~'s landlord fixed the {x} within {few} days|repair requests;rental history|garbage disposal;bathroom fan;front buzzer;dryer;kitchen tap;window latch
is .5|the {x} is {y}|in ~'s apartment the {x} is {y}|finding things at home;house-sitter notes|breaker panel>behind the bedroom door;water shutoff>under the sink;fire extinguisher>beside the fridge;toolbox>on the closet shelf
again .15|bought {x} for the apartment, ${small}|~ bought {x} for the apartment for ${small}|home purchases;reordering|towels;light bulbs;storage bins;air filters;hangers
@Plants
again .1|repotted the {x}, it has {few} new leaves|~ repotted her {x}, which had {few} new leaves|houseplant care;growth|calathea;spider plant;peperomia;prayer plant
once .2|the {x} died of {y}|~'s {x} died of {y}|what not to buy;gardening mistakes|basil>cold;fern>dry air;orchid>root rot;rosemary>mildew
rule .3|remind me to water the {x} only {y}|~ waters her {x} only {y}|care reminders;while away|cactus>monthly;parlor palm>when dry;hoya>every other week;air plants>by misting
@Money
again .25|put ${big} toward the {x} fund|~ put ${big} toward her {x} fund|saving;budget check|emergency;travel;down payment;vet;gift
is .7|my {x} is at {y}|~'s {x} is at {y}|financial paperwork;which provider|401k>Fidelity;checking account>BECU;renters insurance>Lemonade;Roth IRA>Vanguard
rule .95|never {x} on my behalf|never {x} on ~'s behalf|acting for her;payments and consent|open a credit line;save a card number;sell investments;accept an upsell;share her SSN
@Subscriptions
once .25|dropped my {x} subscription|~ dropped her {x} subscription|recurring charges;cutting costs|Hulu;Medium;meal kit;Strava;Audible
again .2|the {x} bill was ${big}|~'s {x} bill was ${big}|monthly costs;price rises|electric;phone;water;internet
is .3|I pay yearly for {x}|~ pays yearly for {x}|renewals;services she has|1Password;Fastmail;Backblaze;the Discover Pass
@Documents
once .45|renewed my {x} today|~ renewed her {x}|expiry dates;admin done|driver's license;TSA PreCheck;library card;domain name;first aid certificate
is .65|I keep my {x} in {y}|~ keeps her {x} in {y}|finding paperwork;proof for an application|birth certificate>the fire safe;lease>the blue folder;tax returns>an encrypted drive;vaccine card>the desk drawer
plan .45|appointment at the {x} on {date}, {hour}|~ has an appointment at the {x} on {date} at {hour}|errands;official business|bank;notary;licensing office;post office
@Reading||2025
once .3|finished {x}, {verdict}|~ finished the book {x} and found it {verdict}|reading history;recommendations|Circe;Exhalation;Ancillary Justice;Pachinko;The Fifth Season;Station Eleven;Project Hail Mary;Middlemarch
once .2|bailed on {x} at page {big}|~ abandoned {x} at page {big}|books not to suggest;unfinished reads|Infinite Jest;Dune;Cryptonomicon;Wolf Hall;Atlas Shrugged
once .2|{friend} says I should read {x}|{friend} recommended {x} to ~|to-read list;library holds|Babel;Solaris;Kindred;Hyperion;The Overstory
@Films and TV
once .2|watched {x}, {verdict}|~ watched {x} and thought it {verdict}|already seen;movie night|Arrival;Severance;Past Lives;The Bear;Knives Out;Andor;Elf
likes .3|{x} is my comfort watch|{x} is a comfort watch of ~'s|a bad day;background TV|Bake Off;Totoro;Parks and Rec;Columbo
again .1|saw a {x} with {friend} at SIFF|~ saw a {x} with {friend} at SIFF|cinema outings;nights out|documentary;shorts program;Korean thriller;silent film
@Music
once .3|saw {x} live, {verdict}|~ saw {x} live and found it {verdict}|concerts;bands she follows|Big Thief;Khruangbin;Mitski;Bonobo;Fleet Foxes
likes .3|for {x} I put on {y}|~ listens to {y} for {x}|making a playlist;setting a mood|coding>ambient;cleaning>disco;running>drum and bass;cooking>bossa nova
again .1|practiced {x} on the ukulele for {small} min|~ practiced {x} on the ukulele for {small} minutes|instrument progress;hobbies|scales;barre chords;fingerpicking;strumming
@Games
again .1|beat {friend} at {x}|~ beat {friend} at {x}|game nights;rivalries|Wingspan;Azul;Scrabble;Mario Kart;Cascadia
once .2|rolled credits on {x}|~ completed the game {x}|what to play;video games|Hades;Celeste;Outer Wilds;Tunic
likes .25|I don't enjoy {x} games|~ does not enjoy {x} games|party planning;picking a title|bluffing;war;trivia;real-time
@Shopping
is .45|my size in {x} is {y}|~'s size in {x} is {y}|buying clothes;what fits|shoes>EU 38;jeans>28;jackets>medium;bike helmets>small
once .15|returned the {x}, didn't work out|~ returned the {x} she had bought|refunds;bad buys|standing mat;blender;raincoat;earbuds;desk lamp
again .1|sold an old {x} for ${small}|~ sold an old {x} for ${small}|decluttering;secondhand prices|keyboard;chair;backpack;textbook
@Volunteering
again .25|mentored {few} students on {x}|~ mentored {few} students on {x}|teaching beginners;community work|SQL;git;resumes;APIs
again .2|donated ${small} to {x}|~ donated ${small} to {x}|giving;tax deductions|the food bank;the trails association;the PSF;the animal shelter
plan .35|signed up for a {x} on {date}|~ volunteers at a {x} on {date}|commitments;giving time|beach cleanup;tree planting;career fair;coat drive
@Learning
once .3|finished a course on {x}|~ completed a course on {x}|skills;updating a resume|Kubernetes;statistics;negotiation;watercolor;bike repair
again .1|{small} day streak in {x}|~ reached a {small}-day streak in {x}|habits;daily practice|Spanish;Swedish;meditation;typing drills
likes .5|I learn {x} best from {y}|~ learns {x} best from {y}|explaining something;study plans|algorithms>diagrams;languages>podcasts;frameworks>small examples;math>worked problems
@Observability
is .45|the {x} dashboard is called {y}|~'s dashboard for {x} is called {y}|checking production;finding graphs|db connections>PG Health;worker backlog>Jobs Overview;API errors>Red Board;cloud spend>Burn
again .2|tuned the {x} alert on {service} to {few} min|~ set the {x} alert on {service} to {few} minutes|pager noise;thresholds|latency;disk;error rate;heartbeat
rule .9|never log {x}|never log {x} in ~'s services|adding debug output;privacy|card numbers;auth headers;home addresses;full request bodies
@Cloud
once .4|cut our AWS bill by {x}|~ cut her team's AWS bill by {x}|cost savings;infrastructure wins|deleting old snapshots;shrinking staging;adding a VPC endpoint;expiring logs
fix .5|terraform {x}, fixed with {y}|~'s Terraform {x}; she fixed it with {y}|infrastructure errors;failed apply|had a stuck lock>force-unlock;wanted to recreate a bucket>a moved block;showed endless drift>ignore_changes;could not authenticate>a fresh SSO login
again .2|bumped {service} {x} by {small}%|~ raised {service}'s {x} by {small}%|capacity;resource limits|memory;CPU;worker count;disk
@APIs
is .45|the {x} API limits us to {y}|the {x} API limits ~'s team to {y}|throttling;third-party integration|geocoder>50 calls a second;customs>one batch an hour;weather>1,000 calls a day;SMS>ten messages a second
rule .7|in our endpoints always {x}|in ~'s HTTP endpoints, always {x}|adding a route;interface design|use cursor pagination;return problem+json errors;use snake_case keys;document an example
again .2|deprecated the {x} endpoint in {service}|~ deprecated the {x} endpoint in {service}|breaking changes;old clients|export;status;lookup;batch
@Frontend
fix .4|the admin UI {x}, fixed by {y}|~'s admin UI {x}; it was fixed by {y}|JavaScript trouble;browser bugs|failed to bundle>upgrading Node;hit CORS errors>a dev proxy;showed stale assets>hashed filenames;flickered on load>reserving space
once .25|tried {x} for a map demo, {verdict}|~ tried {x} for a map demo and found it {verdict}|mapping libraries;prototypes|Leaflet;OpenLayers;deck.gl;QGIS
likes .35|for UI work I like {x}|for UI work ~ likes {x}|styling a page;web conventions|plain CSS;system fonts;dark themes;native form controls
@Crafts
once .2|took a {x} workshop with {friend}|~ took a {x} workshop with {friend}|creative outings;experience gifts|glassblowing;linocut;bookbinding;candle making
again .1|knitted {small} rows of the {x}|~ knitted {small} rows of a {x}|works in progress;yarn|scarf;beanie;blanket;sock
once .15|bought a handmade {x} at the market|~ bought a handmade {x} at a craft market|local makers;things she owns|mug;planter;bowl;print
@Getting around
again .1|the {x} was {small} min late|~'s {x} was {small} minutes late|commuting;transit reliability|bus;light rail;ferry;streetcar
likes .35|to get to {x} I take {y}|~ takes {y} to get to {x}|directions;travel time|the office>the 40 bus;the airport>the light rail;Ballard>her bike;Bainbridge>the ferry
once .2|bike needed {x}, ${small}|~'s bike needed {x}, costing ${small}|cycling repairs;maintenance|a new tube;brake pads;a chain;fenders
@Neighbors
is .35|{x} lives in unit {y}|~'s neighbor {x} lives in unit {y}|people in the building;misdelivered mail|Mrs Pak>2A;Emmett>3C;Zainab>4B;Walt>1D
again .1|watered {x}'s plants for {few} days|~ watered {x}'s plants for {few} days|favors owed;helping next door|Emmett;Zainab;Walt
""",
)


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".bench")
    folder.mkdir(parents=True, exist_ok=True)
    for person in (TOMAS, MAYA):
        path = folder / f"{person.name.lower()}_long.json"
        path.write_text(json.dumps(grow(person), ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
