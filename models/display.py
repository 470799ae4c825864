"""Rich display in notebooks, for classes that may not import the code that draws them."""

from collections.abc import Callable
from typing import ClassVar


class Drawable:
    """Shows as a picture where `painter` gives one, and otherwise as text."""

    __slots__ = ()

    painter: ClassVar[Callable[[object], str | None]]
    """Makes SVG. The package's `__init__`, which always runs first, supplies it."""

    def _repr_svg_(self) -> str | None:
        return Drawable.painter(self)
