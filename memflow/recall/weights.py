"""What each signal is worth. `python -m benchmarks.tune --write` fits every number here but `ASSUMED`.

Each pair is the weight with an embedder that can be trusted, and with none. docs/recall.md explains the signals.
"""

Table = dict[str, tuple[float, float]]
MESSAGE: Table = {
    "asks": (-0.47, -0.22),
    "assistant asked for": (3.45, 3.34),
    "assistant": (-2.09, -1.37),
    "clear meaning": (5.05, 3.97),
    "document": (-0.87, 0.74),
    "extracted": (-2.46, -2.67),
    "fragments": (3.77, 4.20),
    "in period": (2.30, 2.00),
    "long query": (0.78, 2.59),
    "long": (-0.09, -0.52),
    "meaning before": (0.52, 1.67),
    "meaning": (1.66, 0.06),
    "more words": (1.55, 0.34),
    "most words": (0.53, 1.92),
    "near period": (1.59, 0.47),
    "nearby words": (3.53, 4.30),
    "nearest meaning": (2.21, -0.05),
    "opens session": (1.07, 0.71),
    "personal": (0.95, 0.33),
    "question's words": (2.92, 2.47),
    "rare words": (5.02, 3.07),
    "report": (0.50, 0.44),
    "said then, and little else": (2.74, 3.42),
    "same question": (-12.90, -11.32),
    "session meaning": (6.04, 4.05),
    "session words": (-0.64, 1.51),
    "share of the words": (3.76, 3.25),
    "short": (-1.36, -0.09),
    "speaker": (2.64, 2.46),
    "typical": (-9.16, -4.16),
    "unknown words": (-2.78, -5.33),
    "words and meaning": (-6.70, -5.72),
    "words": (1.63, 1.00),
}
FACT: Table = {  # episodes too
    "clear meaning": (5.92, 3.97),
    "cue meaning": (4.51, -0.39),
    "cue words": (0.80, 3.54),
    "entity words": (1.06, 1.66),
    "fact": (-5.26, -1.89),
    "fragments": (2.89, 5.35),
    "happens then, and little else": (5.74, 7.85),
    "importance": (1.23, 1.26),
    "instruction": (0.54, 0.41),
    "linked entity": (1.85, 2.13),
    "long query": (-0.66, 0.10),
    "meaning": (0.51, 0.15),
    "more words": (1.92, 1.35),
    "most words": (0.40, 1.45),
    "name by chance": (-0.77, 0.14),
    "nearest meaning": (2.53, 0.53),
    "no cues": (2.56, 2.17),
    "on the day": (2.16, 2.26),
    "personal": (1.88, 1.03),
    "pieces of words": (1.04, 1.88),
    "rare words": (1.84, 2.09),
    "recent": (1.69, 1.34),
    "said then, and little else": (1.52, 0.71),
    "same entity": (2.19, 2.79),
    "same session": (4.54, 5.02),
    "same topic": (1.58, 1.01),
    "share of the words": (1.59, 1.52),
    "source turn": (1.71, 1.51),
    "summary": (0.89, 0.14),
    "topic words": (1.48, 1.71),
    "typical": (-3.94, -0.93),
    "unknown words": (-1.38, -1.79),
    "words": (0.58, 1.47),
}
NOTHING: Table = {  # that the query needs no memory
    "always": (7.44, 9.08),
    "best meaning, in a small store": (-5.85, -1.17),
    "long query": (-0.92, -0.60),
    "names a speaker": (-3.44, -3.75),
    "personal": (-0.67, -0.38),
    "small store": (-1.04, -2.31),
    "unknown words": (0.37, 0.95),
}
# Too few labelled chats are in a project to fit this. Its rows get e times the odds.
ASSUMED: Table = {"project": (1.0, 1.0)}

# Prefetch adds nothing of a kind unless the facts together, or the best message, have the first log-odds.
# Then it adds each row that has the second, plus a share of the best row's, which is the third number.
THRESHOLDS = {
    "fact": (-0.50, -2.75, 0.40),
    "fact, by keywords": (-0.50, -2.75, 0.60),  # with no embedder that can be trusted
    "fact, with no cues": (-0.70, -1.25, 0.40),  # in a store where none has any
    "message": (1.00, -1.00, 0.60),
    "unread message": (-1.75, -3.25, 0.40),  # no facts have been drawn from it
    "unread, by keywords": (-0.75, -4.00, 0.80),
}
