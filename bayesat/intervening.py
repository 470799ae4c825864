"""A query with `do=` goes to an engine on the network that the intervention leaves."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from bayesat.grounding import Query
from bayesat.models.errors import ImpossibleEvidence

if TYPE_CHECKING:
    from bayesat.engine import Engine


def intervenes(query: Query) -> Query:
    """Takes the keyword `do` that the query declares, so that its body need not read it."""

    @functools.wraps(query)
    def ask(engine: "Engine", *arguments: Any, do: Any = None, **keywords: Any) -> Any:
        if do is None:
            return query(engine, *arguments, **keywords)
        with after(engine, do) as intervened:
            return query(intervened, *arguments, **keywords)

    return cast(Query, ask)


@contextmanager
def after(engine: "Engine", do: Any) -> Iterator["Engine"]:
    """The engine to ask after an intervention, if there is one."""
    if do is None:
        yield engine
        return
    try:
        yield engine._after(do)
    except ImpossibleEvidence as error:
        raise type(error)(f"{error}, after do={dict(do)}", error.conflict) from None
