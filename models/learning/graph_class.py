"""Restrictions on a graph as a whole. Each class is closed under removing arcs."""

from typing import NamedTuple


class GraphClass(NamedTuple):
    """The acyclic graphs that meet all of these. A branching is just a limit of one parent."""

    polytree: bool = False
    """No cycle, even with the directions ignored."""
    extra_parents: int | None = None
    """A k-branching: a polytree with at most k parents in all beyond each variable's first."""
    removed_nodes: int | None = None
    """A k-node branching: a polytree that is a branching once some k variables are removed."""
    treewidth: int | None = None
    """The most that the treewidth of the moral graph may be."""

    @property
    def is_forest(self) -> bool:
        return self.polytree or self.extra_parents is not None or self.removed_nodes is not None

    @property
    def is_any_dag(self) -> bool:
        return self == GraphClass()
