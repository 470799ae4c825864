"""A picture in the DOT language. Nodes go by number, so users' text is only ever in labels."""

import heapq
import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayesat.drawing.skeleton import Skeleton

MAX_ROWS, MAX_CHARACTERS = 8, 60
BAR_WIDTH = 50
ROWS = "nodesep=0.22, ranksep=0.45"
COLUMNS = "rankdir=LR, nodesep=0.12, ranksep=0.9"
SPRINGS = 'layout=neato, overlap=scale, sep="+12"'
INK, LINE, TRACK = "#1c2733", "#66768a", "#edf0f4"


class Tone(NamedTuple):
    strong: str
    light: str


PLAIN = Tone("#4a7fb8", "#dde9f6")
OBSERVED = Tone("#d9822b", "#fde3c0")
EXPLAINED = Tone("#3d9468", "#d5eedf")


@dataclass(frozen=True)
class Card:
    """What a node shows below its name. `note` repeats in words what the tone says."""

    tone: Tone = PLAIN
    note: str = ""
    state: str | None = None
    bars: Mapping[str, float] | None = None


def source(skeleton: Skeleton, cards: Mapping[str, Card], caption: Sequence[str] = ()) -> str:
    font = f'fontname="Helvetica", fontsize=11, fontcolor="{INK}"'
    if skeleton.is_directed:
        kind, link, layout = "digraph", "->", COLUMNS if skeleton.is_wide else ROWS
    else:
        kind, link, layout = "graph", "--", SPRINGS
    lines = [
        f"graph [{layout}, pad=0.15, outputorder=edgesfirst, {font}]",
        f"node [shape=plain, {font}]",
        f'edge [color="{LINE}", arrowsize=0.7]',
    ]
    if caption:
        lines.append(f"label=<<br/>{'<br/>'.join(map(_text, caption))}>")
    number = {name: position for position, name in enumerate(skeleton.names)}
    for name in skeleton.names:
        lines.append(f"{number[name]} [label=<{_label(name, cards.get(name, Card()))}>]")
    for tail, head in skeleton.links:
        style = " [dir=none, style=dashed]" if (tail, head) in skeleton.unoriented else ""
        lines.append(f"{number[tail]} {link} {number[head]}{style}")
    return f"{kind} bayesat {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _label(name: str, card: Card) -> str:
    wide = 'colspan="3"' if card.bars else ""
    rows = [f'<td {wide} bgcolor="{card.tone.light}" cellpadding="4"><b>{_text(name)}</b></td>']
    if card.bars:
        rows += [_bar(state, p, card.tone) for state, p in _rows(card.bars)]
    if card.state is not None:
        rows.append(f'<td {wide} cellpadding="4">{_text(card.state)}</td>')
    if card.note:
        rows.append(f'<td {wide}><font point-size="9" color="{LINE}">{card.note}</font></td>')
    return (
        f'<table border="1" color="{card.tone.strong}" bgcolor="white" cellborder="0" '
        f'cellspacing="0" cellpadding="2">{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'
    )


def _rows(bars: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    """The states in order. Of too many, the least probable share the last row."""
    room = MAX_ROWS if len(bars) <= MAX_ROWS else MAX_ROWS - 1
    kept = set(heapq.nlargest(room, bars, key=bars.__getitem__))
    yield from ((state, p) for state, p in bars.items() if state in kept)
    if rest := [p for state, p in bars.items() if state not in kept]:
        yield f"({len(rest)} others)", sum(rest)


def _bar(state: str, probability: float, tone: Tone) -> str:
    filled = round(probability * BAR_WIDTH)
    parts = "".join(
        f'<td width="{width}" height="9" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in [(filled, tone.strong), (BAR_WIDTH - filled, TRACK)]
        if width
    )
    return (
        f'<td align="left">{_text(state)}</td>'
        f'<td><table border="0" cellspacing="0" cellpadding="0"><tr>{parts}</tr></table></td>'
        f'<td align="right">{_text(_percent(probability))}</td>'
    )


def _percent(probability: float) -> str:
    """Rounding never makes a state look impossible or certain."""
    if probability in (0, 1):
        return f"{probability:.0%}"
    return (
        "<0.1%"
        if probability < 0.001
        else ">99.9%"
        if probability > 0.999
        else f"{probability:.1%}"
    )


def _text(text: str) -> str:
    """Graphviz reads markup in a label, and then backslash codes such as the node's name."""
    if len(text) > MAX_CHARACTERS:
        text = text[: MAX_CHARACTERS - 1] + "…"
    shown = text if text.isprintable() and text.strip() else repr(text)
    return html.escape(shown).replace("\\", "&#92;&#92;").replace("]", "&#93;")
