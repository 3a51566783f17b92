"""The `memflow` command. A hook runs at every prompt, so it is told apart before the rest is imported."""

import sys

_WITH_VALUE = ("--home", "--user", "--workspace")


def main() -> None:
    words = sys.argv[1:]
    pairs = zip(["", *words], words, strict=False)
    names = [word for before, word in pairs if before not in _WITH_VALUE and not word.startswith("-")]
    if names[:1] == ["hook"] and "--help" not in words:
        from memflow.hooks.command import run

        run(names[1:], words)
    else:
        from memflow import cli

        cli.main()


if __name__ == "__main__":
    main()
