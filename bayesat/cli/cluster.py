"""The connection behind `--cluster`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from bayesat.extras import require
from bayesat.models.errors import QueryError, SolverError

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CONNECT_SECONDS = 3


@contextmanager
def cluster_at(address: str) -> Iterator[Executor]:
    """The executor of the Dask scheduler at `address`. Leaving drops the tasks that remain."""
    import logging

    if not address.strip():
        raise QueryError("--cluster needs the address of a Dask scheduler, as in tcp://HOST:8786")
    distributed = require("distributed", "cluster", "--cluster")

    with ExitStack() as stack:
        logging.disable()  # Dask logs tracebacks for failures that we report in one line
        stack.callback(logging.disable, logging.NOTSET)
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SolverError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
        stack.callback(client.close)
        yield client.get_executor(pure=False)
