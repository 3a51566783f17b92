"""Real text to store and to ask: a recall data set's, or else Python's own reference manual."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.recall.datasets import read_cases
from memflow.text.clean import one_line
from memflow.text.sentences import sentences

SESSION_MESSAGES = 20


class Corpus:
    def __init__(self, path: Path | None) -> None:
        self.name = path.name.partition(".")[0] if path else "python-manual"
        if path:
            cases = list(read_cases(path))
            texts = [message.content for case in cases for message in case.messages]
            asked = [question.text for case in cases for question in case.questions]
        else:
            from pydoc_data.topics import topics

            texts, asked = [one_line(text) for text in topics.values()], []
        pieces = (one_line(text[slice(*span)]) for text in texts for span in sentences(text))
        self._sentences = list(dict.fromkeys(piece for piece in pieces if 20 <= len(piece) <= 200))
        self.questions = (asked or random.Random(1).sample(self._sentences, 200))[:200]

    def messages(self, skip: int = 0) -> Iterator[str]:
        """Two sentences each, in their order. Once the text runs out they are paired anew, so none repeats."""
        size = len(self._sentences)
        for number in count(2 * skip, 2):
            yield f"{self._sentences[number % size]} {self._sentences[(number + 1 + 2 * (number // size)) % size]}"

    def turns(self, how_many: int, skip: int = 0) -> list[tuple[str, str]]:
        said = self.messages(skip)
        return list(islice(zip(said, said, strict=False), how_many))
