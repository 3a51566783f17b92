"""Answer accuracy: one model answers from the results alone, and another compares that with the reference."""

from __future__ import annotations

import os
import re

import openai

from benchmarks.recall.datasets import BenchmarkError, Case, Question
from benchmarks.recall.metrics import Search
from memflow.home.config import Settings

ANSWER = "Answer the question from the dated notes alone, briefly. If they do not hold the answer, say so."
JUDGE = (
    "Say whether the response gives what the reference gives, in any wording. Where the reference "
    "describes a good response, say whether this is one. Reply with one word: yes or no."
)


class Grader:
    def __init__(self, settings: Settings, answer_model: str, judge_model: str) -> None:
        self._answer_model, self._judge_model = answer_model, judge_model
        self._client = openai.OpenAI(
            base_url=settings.llm_base_url,
            api_key=os.environ.get(settings.llm_key_name or "") or "none",
            timeout=settings.llm_timeout_s,
            max_retries=5,
        )

    def is_correct(self, case: Case, question: Question, search: Search) -> bool:
        messages = {message.ref: message for message in case.messages}
        notes = []
        for result in search.results:
            said = [messages[ref] for ref in result.refs[:1]]
            label = "".join(f"{one.at:%Y-%m-%d}, {one.speaker or one.role}: " for one in said)
            notes.append(f"- {label}{result.text}")
        asked = f"Today is {question.now:%Y-%m-%d}.\nQuestion: {question.text}"
        response = self._ask(self._answer_model, ANSWER, "\n".join(["Notes:", *notes, "", asked]))
        compared = f"Question: {question.text}\nReference: {question.answer}\nResponse: {response}"
        verdict = self._ask(self._judge_model, JUDGE, compared)
        # The last word, since a reasoning model thinks aloud first.
        if not (words := re.findall(r"\b(?:yes|no)\b", verdict.lower())):
            raise BenchmarkError(
                f"The judge said neither yes nor no: {verdict!r:.200}. Try another --judge-model."
            )
        return words[-1] == "yes"

    def _ask(self, model: str, system: str, user: str) -> str:
        try:
            reply = self._client.chat.completions.create(
                model=model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
            )
        except openai.OpenAIError as error:
            raise BenchmarkError(f"The call to {model} failed ({type(error).__name__}).") from error
        return reply.choices[0].message.content or ""
