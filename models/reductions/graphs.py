"""Graphs, from pairs of vertices, an edge list or a DIMACS file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bayesat.models.errors import QueryError
from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import FormatError, last_line, read_text
from bayesat.models.reductions.records import check_size


@dataclass(frozen=True, init=False)
class Graph:
    """`edges` are arcs where direction matters. `vertices` need list only those without any."""

    edges: tuple[tuple[str, str], ...]
    vertices: tuple[str, ...]

    def __init__(self, edges: Iterable[Iterable[object]], vertices: Iterable[object] = ()) -> None:
        pairs = []
        for edge in edges:
            is_listing = isinstance(edge, Iterable) and not isinstance(edge, str)
            ends = list(map(str, edge)) if is_listing else []
            if len(ends) != 2:
                raise QueryError(f"an edge is a pair of vertices, not {edge!r}")
            pairs.append((ends[0], ends[1]))
        names = dict.fromkeys([*map(str, vertices), *(end for pair in pairs for end in pair)])
        if not names:
            raise QueryError("the graph has no vertices")
        object.__setattr__(self, "edges", tuple(dict.fromkeys(pairs)))
        object.__setattr__(self, "vertices", tuple(names))

    @classmethod
    def load(cls, path: FilePath) -> "Graph":
        """From DIMACS (`.col`, `.clq`, `.dimacs`), or from an edge list (`.edges`, `.txt`)."""
        readers = dict.fromkeys([".col", ".clq", ".dimacs"], _dimacs)
        readers |= dict.fromkeys([".edges", ".txt"], _edge_list)
        with opened(path, "a graph", readers) as (file, read):
            return read(read_text(file))

    def neighbours(self) -> dict[str, dict[str, None]]:
        """Of each vertex, in order, whatever the direction and leaving out loops."""
        around: dict[str, dict[str, None]] = {vertex: {} for vertex in self.vertices}
        for u, w in self.edges:
            if u != w:
                around[u][w] = around[w][u] = None
        return around


def _lines(text: str, comment: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        words = re.sub(comment, "", line).replace(",", " ").split()
        if words:
            yield number, words


def _edge_list(text: str) -> Graph:
    edges, vertices = [], []
    for number, words in _lines(text, r"(^|\s)[#%].*"):
        if len(words) > 2:
            cause = "a line of an edge list holds two vertices, or one; a DIMACS file ends in .col"
            raise FormatError(cause, number)
        vertices += words
        if len(words) == 2:
            edges.append(words)
    return Graph(edges, vertices)


def _dimacs(text: str) -> Graph:
    lines = _lines(text, r"^\s*c.*")
    number, words = next(lines, (1, []))
    header = re.fullmatch(r"p \w+ (\d{1,18}) (\d{1,18})", " ".join(words))
    if not header or words[1] == "cnf":
        raise FormatError("expected the header 'p edge VERTICES EDGES'", number)
    count, declared = int(header[1]), int(header[2])
    check_size(count)
    vertices, edges = dict.fromkeys(map(str, range(1, count + 1))), []
    for number, (kind, *ends) in lines:
        if kind not in ("e", "a") or len(ends) != 2 or not all(end in vertices for end in ends):
            raise FormatError(f"expected 'e U V' or 'a U V', with vertices 1 to {count}", number)
        edges.append(ends)
    if len(edges) < declared:
        cause = f"the file ends after {len(edges)} of {declared} edges; is it cut off?"
        raise FormatError(cause, last_line(text))
    return Graph(edges, vertices)
