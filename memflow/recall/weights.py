"""What each signal is worth. `python -m benchmarks.tune --write` fits every number here but `ASSUMED`.

Each pair is the weight with an embedder that can be trusted, and with none. docs/recall.md explains the signals.
"""

Table = dict[str, tuple[float, float]]
MESSAGE: Table = {
    "asks": (-0.72, -0.30),
    "assistant": (-2.32, -1.64),
    "assistant asked for": (2.70, 3.41),
    "clear meaning": (5.73, 4.69),
    "document": (0.49, 1.56),
    "extracted": (-2.12, -2.92),
    "fragments": (4.13, 4.25),
    "long": (-0.34, -1.98),
    "long query": (1.14, 3.08),
    "meaning": (1.84, 0.38),
    "meaning before": (1.23, 1.89),
    "more words": (2.40, 1.05),
    "most words": (0.53, 1.88),
    "near period": (1.60, 0.50),
    "nearby words": (3.08, 4.22),
    "nearest meaning": (2.43, -0.06),
    "opens session": (1.04, 0.80),
    "personal": (1.01, 0.55),
    "question's words": (2.64, 2.72),
    "rare words": (3.54, 2.34),
    "report": (0.45, 0.44),
    "in period": (2.24, 2.09),
    "said then, and little else": (2.64, 3.31),
    "same question": (-11.68, -10.23),
    "session meaning": (6.25, 4.23),
    "session words": (-0.38, 1.45),
    "share of the words": (3.20, 2.94),
    "short": (-1.35, -0.15),
    "speaker": (2.49, 2.42),
    "typical": (-7.87, -3.26),
    "unknown words": (-2.56, -5.30),
    "words": (1.60, 1.17),
    "words and meaning": (-8.56, -6.31),
}
FACT: Table = {  # episodes too
    "clear meaning": (6.42, 4.08),
    "cue meaning": (4.38, -0.46),
    "cue words": (0.84, 3.59),
    "entity words": (1.00, 1.71),
    "fact": (-4.50, -1.61),
    "fragments": (3.12, 5.30),
    "happens then, and little else": (5.70, 7.84),
    "importance": (1.28, 1.27),
    "instruction": (0.52, 0.40),
    "linked entity": (2.03, 2.19),
    "meaning": (0.64, 0.29),
    "more words": (2.39, 1.43),
    "most words": (0.26, 1.60),
    "nearest meaning": (2.43, 0.41),
    "name by chance": (-0.67, 0.16),
    "no cues": (1.62, 1.17),
    "on the day": (2.17, 2.23),
    "pieces of words": (1.33, 1.80),
    "rare words": (1.65, 2.25),
    "recent": (1.67, 1.37),
    "said then, and little else": (1.31, 0.76),
    "same entity": (2.26, 2.80),
    "same session": (4.52, 5.06),
    "same topic": (1.64, 1.02),
    "share of the words": (1.23, 1.84),
    "source turn": (1.67, 1.32),
    "summary": (0.89, 0.15),
    "topic words": (1.46, 1.73),
    "typical": (-3.54, -0.53),
    "words": (0.82, 1.12),
}
NOTHING: Table = {  # that the query needs no memory
    "always": (7.83, 9.67),
    "long query": (-0.68, -0.81),
    "names a speaker": (-3.71, -4.03),
    "personal": (-0.75, -0.40),
    "small store": (-0.20, -2.25),
    "best meaning, in a small store": (-5.81, -1.58),
    "unknown words": (0.26, 0.95),
}
# Too few labelled chats are in a project to fit this. Its facts get e times the odds, and another's lose as much.
ASSUMED: Table = {"project": (1.0, 1.0)}

# Prefetch adds nothing of a kind unless the facts together, or the best message, have the first log-odds.
# Then it adds each row that has the second, plus a share of the best row's, which is the third number.
THRESHOLDS = {
    "fact": (-0.50, -3.00, 0.40),
    "fact, by keywords": (-0.25, -2.25, 0.40),  # with no embedder that can be trusted
    "fact, with no cues": (-0.25, -3.25, 0.60),  # in a store where none has any
    "message": (0.50, -1.25, 0.60),
    "unread message": (-1.00, -4.00, 0.40),  # no facts have been drawn from it
}
