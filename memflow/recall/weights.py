"""What each signal is worth. `python -m benchmarks.tune --write` fits every number here.

Each pair is the weight with an embedder that can be trusted, and with none. docs/recall.md explains the signals.
"""

Table = dict[str, tuple[float, float]]

MESSAGE: Table = {
    "about the listener": (-0.79, -0.69),
    "asks": (-0.50, -0.42),
    "assistant": (-1.18, -0.72),
    "assistant asked for": (1.77, 1.61),
    "clear meaning": (4.03, 3.39),
    "extracted": (-0.94, -0.44),
    "fragments": (4.07, 5.29),
    "long": (-2.04, -2.47),
    "meaning": (2.99, 2.22),
    "meaning before": (1.51, 2.07),
    "meaning two before": (0.77, 1.83),
    "more words": (0.65, 0.28),
    "near period": (1.35, 0.34),
    "nearby words": (2.93, 3.35),
    "nearest meaning": (1.98, -0.35),
    "opens session": (0.56, 0.36),
    "question's words": (1.36, 2.11),
    "rare words": (3.71, 2.58),
    "report": (0.49, 0.31),
    "in period": (2.10, 2.25),
    "said then, and little else": (2.79, 2.98),
    "session mass": (-0.74, -0.46),
    "session meaning": (8.24, 4.70),
    "session words": (-0.21, 1.85),
    "share of the words": (3.18, 3.65),
    "short": (-2.42, -1.66),
    "speaker": (2.41, 2.31),
    "typical": (-5.87, -3.21),
    "words": (1.69, 2.01),
    "words and meaning": (-7.23, -5.64),
}
FACT: Table = {  # episodes too
    "clear meaning": (4.47, 3.18),
    "cue meaning": (1.72, 1.65),
    "cue words": (0.68, 1.69),
    "entity words": (0.33, 2.35),
    "fact": (-2.99, -0.42),
    "fragments": (3.71, 6.04),
    "happens then, and little else": (7.12, 8.01),
    "importance": (1.92, 0.44),
    "instruction": (0.94, 0.63),
    "meaning": (3.85, 2.49),
    "more words": (0.72, 0.48),
    "near the day": (1.95, 0.98),
    "nearest meaning": (2.05, 0.21),
    "no cues": (2.05, 1.01),
    "on the day": (2.09, 2.38),
    "only the entity": (0.55, 0.56),
    "pieces of words": (1.32, 1.38),
    "rare words": (2.13, 2.18),
    "said then, and little else": (1.73, 1.55),
    "same entity": (2.50, 3.14),
    "same session": (2.24, 3.31),
    "same words": (0.98, 0.53),
    "share of the words": (0.96, 3.04),
    "source turn": (0.67, 1.04),
    "summary": (2.13, 0.45),
    "typical": (-5.22, -3.46),
    "words": (1.06, 2.20),
    "words, with no cues": (-0.02, -0.16),
}
NOTHING: Table = {  # that the query needs no memory
    "always": (4.07, 4.55),
    "best meaning": (-4.48, 0.94),
    "long query": (-0.54, -2.17),
    "names a period": (-1.24, -1.32),
    "names a speaker": (-2.79, -2.95),
    "personal": (-2.47, -1.82),
    "small store": (-0.04, -1.56),
    "best meaning, in a small store": (-2.37, -0.92),
    "store size": (2.82, 3.40),
    "unknown words": (2.64, 3.84),
}

# Prefetch adds nothing of a kind unless the facts together, or the best message, have the first log-odds.
# Then it adds each row that has the second.
THRESHOLDS: Table = {
    "fact": (-3.00, -3.00),
    "fact, by keywords": (-1.75, -2.50),  # with no embedder that can be trusted
    "fact, with no cues": (0.00, -1.00),  # in a store where none has any
    "message": (0.25, -1.25),
    "unread message": (-1.50, -4.75),  # no facts have been drawn from it
}
