"""A finished picture, which Graphviz lays out when it is saved or shown."""

import os
from dataclasses import dataclass
from pathlib import Path

from bayesat.extras import require
from bayesat.models.errors import FileError, SolverError
from bayesat.models.formats.text import draft_of, file_errors

FORMATS = ".svg", ".png", ".dot"
DPI, MAX_PIXELS = 144, 6000  # along a side


@dataclass(frozen=True, repr=False)
class Picture:
    """Notebooks show it. `dot` is its source, which needs no Graphviz."""

    dot: str

    def svg(self) -> str:
        return self._rendered("svg").decode()

    def png(self) -> bytes:
        inches = MAX_PIXELS / DPI
        return self._rendered("png", dpi=DPI, size=f"{inches},{inches}")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write SVG, PNG or DOT, as the name says. A failure leaves an older file as it was."""
        suffix = format_of(path)
        if suffix == ".png":
            content = self.png()
        else:
            content = (self.svg() if suffix == ".svg" else self.dot).encode()
        with file_errors(path), draft_of(Path(path)) as stream:
            stream.write(content)
            stream.flush()

    def __repr__(self) -> str:
        return "<Picture: save it as .dot, or with bayesat[draw] as .svg or .png>"

    def _repr_svg_(self) -> str | None:
        try:
            return self.svg()
        except SolverError:
            return None

    def _rendered(self, kind: str, **attributes: object) -> bytes:
        pygraphviz = require("pygraphviz", "draw", "an SVG or PNG picture")
        graph = pygraphviz.AGraph(string=self.dot)
        graph.graph_attr.update(attributes)
        return bytes(graph.draw(format=kind, prog="dot"))


def format_of(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise FileError(f"a picture's name ends in one of {', '.join(FORMATS)}", os.fspath(path))
    return suffix
