"""What the benchmarks that need a real model share: their options, a kept home, kept replies and a judge."""

from __future__ import annotations

import argparse
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import openai

from benchmarks.lives import homes
from benchmarks.recall import stores, systems
from benchmarks.recall.datasets import BenchmarkError
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home
from memflow.records.events import digest
from memflow.text.passages import count_tokens

Item = TypeVar("Item")
Read = TypeVar("Read")

_TRIES = 3
_DRAIN_S = 7 * 86_400  # with no timeout, a slow reply would look like work that has stopped
_JUDGE = (
    "Answer each numbered check about the text, strictly, and from that text alone. Give one line for each "
    "check: its number, yes or no, and a short reason, as in `2. no - It names another day.`"
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True)
    add("--base-url", required=True, help="an OpenAI-compatible endpoint")
    add("--key-env", help="the variable that holds its key")
    add("--keep", type=Path, required=True, help="a folder for this input's home, replies and results")
    add("--days", type=int, default=homes.DAYS_AT_ONCE, help="days imported at once (%(default)s)")
    add("--concurrency", type=int, default=32, help="calls in flight at once (%(default)s)")
    add("--timeout", type=float, default=3600, help="seconds for one reply (%(default)s)")


@contextmanager
def remembering(
    history: Sequence[dict[str, Any]], timezone: str, options: argparse.Namespace
) -> Iterator[Memflow]:
    """A warm memory of the history. An interrupted run goes on, since an import adds nothing twice."""
    home = options.keep / "home"
    settings = {
        "llm_model": options.model,
        "llm_base_url": options.base_url,
        "llm_api_key_env": options.key_env,
        "llm_concurrency": options.concurrency,
        "llm_timeout_s": options.timeout,
        "prefetch_timeout_ms": 20_000,  # this measures what is found, not how soon
        "sleep_after_hours": 1,
        "timezone": timezone,
    }
    config.save(Home(home), settings)
    with Memflow(home, project="") as memory:
        try:
            if not stores.is_drained(home):
                homes.live(memory, home, history, options.days, _DRAIN_S)
                (home / "drained").touch()
            systems.warm_up(memory, config.load(Home(home)))
            yield memory
        finally:
            memory.stop()


class Endpoint:
    """Keeps each reply under its prompt's digest, so a later run asks only what has changed."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._tokens: list[int] = []  # of each reply used, whether kept or new
        self._client = openai.OpenAI(
            base_url=options.base_url,
            api_key=os.environ.get(options.key_env or "") or "none",
            timeout=options.timeout,
            max_retries=5,
        )
        (options.keep / "replies").mkdir(parents=True, exist_ok=True)

    def map(self, work: Callable[[Item], Read], items: Sequence[Item]) -> list[Read]:
        with ThreadPoolExecutor(self._options.concurrency) as pool:
            return list(pool.map(work, items))

    def ask(self, system: str, user: str, read: Callable[[str], Read]) -> Read:
        """`read` raises ValueError for a reply that it cannot use. Such a reply is asked for again."""
        path = self._options.keep / "replies" / f"{digest(self._options.model, system, user)}.json"
        for _ in range(_TRIES):
            reply = json.loads(path.read_text("utf-8")) if path.exists() else self._call(system, user)
            self._tokens.append(reply["tokens"])
            try:
                found = read(reply["text"])
            except ValueError as error:
                fault = error
            else:
                path.write_text(json.dumps(reply), "utf-8")
                return found
        raise BenchmarkError(f"{_TRIES} replies were of no use: {fault}. Run again, or try another --model.")

    def judge(self, text: str, checks: Sequence[str]) -> list[tuple[bool, str]]:
        """Whether each check gets a yes, and why, in one call."""

        def read(reply: str) -> list[tuple[bool, str]]:
            lines = re.findall(r"^\W*(\d+)\W+(yes|no)\b[ *`:,.-]*(.*)", reply, re.I | re.M)
            verdicts = {int(number): (word.lower() == "yes", why) for number, word, why in lines}
            if sorted(verdicts) != list(range(1, len(checks) + 1)):
                raise ValueError("the judge did not answer each check")
            return [verdicts[number] for number in sorted(verdicts)]

        numbered = "\n".join(f"{number}. {check}" for number, check in enumerate(checks, 1))
        return self.ask(_JUDGE, f"<text>\n{text}\n</text>\n\nChecks:\n{numbered}", read)

    def cost(self, status: dict[str, Any]) -> str:
        """With what the home failed to extract, which would otherwise pass for bad recall."""
        return (
            f"Tokens: {status['tokens']:,} to build the memory, {sum(self._tokens):,} in "
            f"{len(self._tokens)} calls after that (estimated where the endpoint reports none).\n"
            f"Facts: {status['facts']}, rejected claims: {status['rejected']}, failed jobs: {status['dead']}."
        )

    def _call(self, system: str, user: str) -> dict[str, Any]:
        try:
            reply = self._client.chat.completions.create(
                model=self._options.model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
            )
        except openai.OpenAIError as error:
            raise BenchmarkError(f"A call failed ({type(error).__name__}). Run again to go on.") from error
        text = reply.choices[0].message.content or ""
        tokens = reply.usage.total_tokens if reply.usage else count_tokens(system + user + text)
        return {"text": text, "tokens": tokens}


def write_results(path: Path, results: Sequence[dict[str, Any]]) -> None:
    path.write_text(json.dumps(results, indent=1, ensure_ascii=False), "utf-8")
