"""An engine on a relational network grounds the atoms that a call names, and asks those."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from bayesat.engine_base import EngineBase
from bayesat.models.constraints import Constraint, Is
from bayesat.models.walks import bottom_up

Query = TypeVar("Query", bound=Callable[..., Any])

_CONDITIONS = ("evidence", "event", "constraints")


def grounds(everything: bool = False) -> Callable[[Query], Query]:
    """`everything` marks a query about all atoms, as one is whose `variables` are None."""

    def decorate(query: Query) -> Query:
        signature = inspect.signature(query)

        @functools.wraps(query)
        def ask(engine: EngineBase, *arguments: Any, **keywords: Any) -> Any:
            if engine._relational is None:
                return query(engine, *arguments, **keywords)
            call = signature.bind(engine, *arguments, **keywords)
            call.apply_defaults()
            given = call.arguments
            given |= {
                key: list(value) for key, value in given.items() if isinstance(value, Iterator)
            }
            atoms = None
            if not everything and given.get("variables", ()) is not None:
                chosen = given.get("variables", ())
                atoms = (
                    [chosen]
                    if isinstance(chosen, str) or not isinstance(chosen, Iterable)
                    else [*chosen]
                )
                atoms += [*getattr(given.get("frame"), "columns", ())]
                atoms += [atom for key in _CONDITIONS for atom in named_in(given.get(key))]
            given["self"] = engine._on_ground(atoms)
            return query(*call.args, **call.kwargs)

        return cast(Query, ask)

    return decorate


def named_in(conditions: object) -> list[object]:
    """The variables that evidence, a constraint, or a list of constraints mentions."""
    if hasattr(conditions, "keys"):
        return list(conditions.keys())
    roots = conditions if isinstance(conditions, list | tuple) else [conditions]
    return [
        node.variable
        for root in roots
        if isinstance(root, Constraint)
        for node in bottom_up(root, lambda node: node.operands())
        if isinstance(node, Is)
    ]
