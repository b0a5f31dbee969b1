"""Lines and tables in which no text of a user's can move the cursor or add a row."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from trimtab.logs.escapes import printable

NAMED = 3
LONGEST_MESSAGE = 160
LOOP_ADVICE = "Look for a value that is new each time, such as a random one or the time."


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    return tabulate(cells, header, "plain", disable_numparse=True) if cells else ""


def lines(texts: Iterable[str]) -> str:
    return "\n".join(map(printable, texts))


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 3] + "..."


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
