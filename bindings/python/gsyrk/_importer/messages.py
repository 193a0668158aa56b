"""What the importer tells its user. A log's text never reaches the terminal as control codes."""

import sys


class Refusal(Exception):
    """The command line or the log is at fault, and nothing has been written."""


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def say(text: str) -> None:
    plain = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    print(f"gsyrk-import: {plain}", file=sys.stderr)
