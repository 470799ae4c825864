"""Text for cells that a spreadsheet will open."""

import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?%?", re.ASCII)
_SPECIAL = re.compile(r'[,;\t"\r\n]')


def defused(text: str) -> str:
    """With an apostrophe before what could be taken for a formula. Numbers stay numbers."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def restored(text: str) -> str:
    """Without the apostrophe that `defused` adds."""
    return text[1:] if text.startswith("'") and defused(text[1:]) == text else text


def cell(text: str) -> str:
    """Defused, and quoted if any spreadsheet might split it, whatever its delimiter."""
    text = defused(text)
    return '"' + text.replace('"', '""') + '"' if _SPECIAL.search(text) else text


def csv_text(columns: Iterable[Sequence[str]], delimiter: str) -> str:
    """The rows of some columns of cells, each of which is ready to be written."""
    return "".join(
        [f"{row}\n" if row else '""\n' for row in map(delimiter.join, zip(*columns, strict=True))]
    )
