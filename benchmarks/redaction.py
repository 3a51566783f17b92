"""What redaction catches, and what it damages: python -m benchmarks.redaction [--show] [FOLDER_OR_FILE...]

The secrets are in secrets.jsonl.gz. They are invented, a model wrote them, and they are packed so that scanners
do not take them for real ones. Each line has a `text` and its `secrets`; with none, the text must not change.

Python's standard library is always measured. Source code holds next to no credentials, so `--show` lists
the changed lines, to be read for the few that do.
"""

import argparse
import gzip
import json
import re
import sysconfig
import time
from pathlib import Path

from memflow.text.redact import redact

SECRETS = Path(__file__).with_name("secrets.jsonl.gz")


def is_caught(secret, text, redacted):
    """Neither the secret is left, nor any run of four of its letters or digits that the text had only there."""
    rest = text.replace(secret, " ")
    parts = [part for part in re.findall(r"[^\W_]{4,}", secret) if part not in rest]
    return not any(part in redacted for part in (secret, *parts))


def measure_secrets(path, show):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        cases = [(case, redact(case["text"])) for case in map(json.loads, lines)]
    secrets = [(secret, case["text"], redacted) for case, redacted in cases for secret in case["secrets"]]
    missed = [redacted for secret, text, redacted in secrets if not is_caught(secret, text, redacted)]
    harmless = [(case["text"], redacted) for case, redacted in cases if not case["secrets"]]
    changed = [redacted for text, redacted in harmless if text != redacted]
    for text in missed + changed if show else ():
        print(repr(text))
    print(f"Secrets: {len(secrets) - len(missed)} of {len(secrets)} caught")
    print(f"Texts with no secret: {len(changed)} of {len(harmless)} changed")


def sources(root):
    files = [root] if root.is_file() else sorted(root.rglob("*.py"))
    return [path for path in files if "site-packages" not in path.relative_to(root).parts]


def measure(name, paths, show):
    lines = changed = seconds = 0
    for path in paths:
        text = path.read_text("utf-8", "replace")
        started = time.process_time()
        kept = set(redact(text).split("\n"))
        seconds += time.process_time() - started
        for number, line in enumerate(text.split("\n"), 1):
            lines += 1
            if line not in kept:
                changed += 1
                if show:
                    print(f"{path.name}:{number}: {line.strip()[:160]}")
    print(
        f"{name}: {changed} of {lines:,} lines changed, {20_000 * changed / lines:.2f} in 20,000, {seconds:.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="*", type=Path, help="measured together, such as Hermes' packages")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    measure_secrets(SECRETS, arguments.show)
    measure("Standard library", sources(Path(sysconfig.get_path("stdlib"))), arguments.show)
    if arguments.roots:
        measure("Given", [path for root in arguments.roots for path in sources(root)], arguments.show)


if __name__ == "__main__":
    main()
