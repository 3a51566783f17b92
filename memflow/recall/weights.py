"""What each signal is worth. `python -m benchmarks.tune --write` fits every number here but `ASSUMED`.

Each pair is the weight with an embedder that can be trusted, and with none. docs/recall.md explains the signals.
"""

Table = dict[str, tuple[float, float]]
MESSAGE: Table = {
    "asks": (-0.73, -0.21),
    "assistant asked for": (2.44, 2.96),
    "assistant": (-2.12, -1.44),
    "clear meaning": (5.80, 4.37),
    "document": (-0.20, 0.66),
    "extracted": (-2.04, -2.74),
    "fragments": (3.91, 4.12),
    "in period": (1.98, 2.07),
    "long query": (0.98, 2.62),
    "long": (1.00, -0.28),
    "meaning before": (1.01, 1.67),
    "meaning": (1.94, 0.60),
    "more words": (1.90, 0.30),
    "most words": (0.41, 1.97),
    "near period": (1.55, 0.45),
    "nearby words": (3.15, 4.37),
    "nearest meaning": (2.44, -0.13),
    "opens session": (0.89, 0.72),
    "personal": (0.96, 0.32),
    "question's words": (2.82, 2.43),
    "rare words": (3.96, 3.09),
    "report": (0.44, 0.44),
    "said then, and little else": (2.66, 3.36),
    "same question": (-11.97, -10.46),
    "session meaning": (6.26, 4.22),
    "session words": (-0.35, 1.56),
    "share of the words": (3.55, 3.24),
    "short": (-0.79, 0.10),
    "speaker": (2.50, 2.47),
    "typical": (-8.43, -3.63),
    "unknown words": (-2.50, -5.50),
    "words and meaning": (-8.72, -6.37),
    "words": (1.50, 1.01),
}
FACT: Table = {  # episodes too
    "clear meaning": (5.70, 3.79),
    "cue meaning": (4.33, -0.45),
    "cue words": (0.79, 3.57),
    "entity words": (0.98, 1.69),
    "fact": (-4.33, -1.81),
    "fragments": (3.10, 5.26),
    "happens then, and little else": (5.82, 7.77),
    "importance": (1.26, 1.26),
    "instruction": (0.51, 0.41),
    "linked entity": (1.81, 2.11),
    "long query": (-0.50, 0.21),
    "meaning": (1.10, 0.53),
    "more words": (2.16, 1.40),
    "most words": (0.26, 1.60),
    "name by chance": (-0.72, 0.14),
    "nearest meaning": (2.25, 0.38),
    "no cues": (2.98, 2.39),
    "on the day": (2.15, 2.25),
    "personal": (1.56, 0.89),
    "pieces of words": (1.40, 1.84),
    "rare words": (1.60, 2.15),
    "recent": (1.68, 1.39),
    "said then, and little else": (1.38, 0.75),
    "same entity": (2.22, 2.83),
    "same session": (4.51, 5.05),
    "same topic": (1.61, 0.97),
    "share of the words": (1.38, 1.57),
    "source turn": (1.69, 1.46),
    "summary": (0.84, 0.14),
    "topic words": (1.46, 1.76),
    "typical": (-3.79, -0.78),
    "unknown words": (-1.47, -2.30),
    "words": (0.83, 1.24),
}
NOTHING: Table = {  # that the query needs no memory
    "always": (8.12, 9.24),
    "best meaning, in a small store": (-4.63, -0.89),
    "long query": (-0.84, -0.67),
    "names a speaker": (-3.63, -3.85),
    "personal": (-0.67, -0.39),
    "small store": (-0.59, -2.18),
    "unknown words": (0.33, 1.02),
}
# Too few labelled chats are in a project to fit this. Its rows get e times the odds.
ASSUMED: Table = {"project": (1.0, 1.0)}

# Prefetch adds nothing of a kind unless the facts together, or the best message, have the first log-odds.
# Then it adds each row that has the second, plus a share of the best row's, which is the third number.
THRESHOLDS = {
    "fact": (-0.50, -2.75, 0.40),
    "fact, by keywords": (-0.50, -2.75, 0.40),  # with no embedder that can be trusted
    "fact, with no cues": (-0.70, -2.00, 0.60),  # in a store where none has any
    "message": (1.00, -1.25, 0.60),
    "unread message": (-2.00, -2.75, 0.20),  # no facts have been drawn from it
    "unread, by keywords": (-0.75, -5.00, 0.80),
}
