"""A query with `do=` goes to an engine on the network that the intervention leaves."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from bayesat.engine_base import AnyEngine, EngineBase
from bayesat.grounding import Query
from bayesat.models.errors import ImpossibleEvidence


def intervenes(query: Query) -> Query:
    """Takes the keyword `do` that the query declares, so that its body need not read it."""

    @functools.wraps(query)
    def ask(engine: EngineBase, *arguments: Any, do: Any = None, **keywords: Any) -> Any:
        if do is None:
            return query(engine, *arguments, **keywords)
        with after(engine, do) as intervened:
            return query(intervened, *arguments, **keywords)

    return cast(Query, ask)


@contextmanager
def after(engine: AnyEngine, do: Any) -> Iterator[AnyEngine]:
    """The engine to ask after an intervention, if there is one."""
    if do is None:
        yield engine
        return
    try:
        yield engine._after(do)
    except ImpossibleEvidence as error:
        raise type(error)(f"{error}, after do={dict(do)}", error.conflict) from None
