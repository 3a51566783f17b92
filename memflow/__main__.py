"""The `memflow` command. A hook runs at every prompt, so it is told apart before the rest is imported."""

import sys

from memflow.hooks import command


def main() -> None:
    words = sys.argv[1:]
    pairs = zip(["", *words], words, strict=False)
    names = [word for before, word in pairs if before not in command.OPTIONS and not word.startswith("-")]
    if names[:1] == ["hook"] and "--help" not in words:
        command.run(names[1:], words)
    else:
        from memflow import cli

        cli.main()


if __name__ == "__main__":
    main()
