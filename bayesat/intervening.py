"""A query with `do=` goes to an engine on the network that the intervention leaves."""

import functools
from typing import TYPE_CHECKING, Any, cast

from bayesat.grounding import Query

if TYPE_CHECKING:
    from bayesat.engine import Engine


def intervenes(query: Query) -> Query:
    """Takes the keyword `do` that the query declares, so that its body need not read it."""

    @functools.wraps(query)
    def ask(engine: "Engine", *arguments: Any, do: Any = None, **keywords: Any) -> Any:
        return query(engine if do is None else engine._after(do), *arguments, **keywords)

    return cast(Query, ask)
