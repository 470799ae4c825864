"""The memory in which a circuit is evaluated."""

import contextlib
import mmap
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Codes, Floats, Ints
from bayesat.solvers.circuit.dense import BLOCK, SHORTEST_RUN
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.storage import Storage

# The phases of a layer. Threads that share a layer each contract a part, between the other two.
OPEN, CONTRACT, CLOSE = 1, 2, 4

MAPPED_BYTES = 1 << 22
"""From here up, cells have pages of their own. The heap would keep them past the memory limit."""

_WHOLE = np.empty(0, np.int64)


class Workspace(NamedTuple):
    """All that a pass writes. Arrays of cells have a second axis if there are many lanes."""

    tables: Floats
    values: Floats
    flows: Floats
    sequence: Ints
    value_at: Ints
    flow_at: Ints
    """These three as in `Storage`."""
    bounds: Floats
    """For each slot, what `scaling` knows about its cells."""
    scales: Floats
    """For each slot, the power of two by which it was multiplied."""
    shifts: Floats
    """For each slot, log2 of what it must be multiplied by to undo all scaling at or below it."""
    # The rest is each thread's own.
    block: Floats
    offsets: Codes
    ports: Ints
    box: Ints
    digits: Ints
    phases: int = OPEN | CONTRACT | CLOSE
    part: Ints = _WHOLE
    """For the first axes of a dense layer, the one state to contract, or -1 for all."""

    @classmethod
    def of(
        cls,
        circuit: Circuit,
        storage: Storage,
        tables: Floats,
        bounds: Floats,
        one: float,
        lanes: int,
    ) -> "Workspace":
        scales, shifts = _cells(len(bounds), lanes), _cells(len(bounds), lanes)
        scales.fill(one)
        shifts.fill(0)
        ports = int((circuit.port_start[1:] - circuit.port_start[:-1]).max())
        widest = SHORTEST_RUN * int(circuit.extents.max(initial=0))
        longest = min(max(BLOCK, widest), int(circuit.element_count.max()) + 2)
        return cls(
            tables,
            _cells(storage.value_cells, lanes),
            _cells(storage.flow_cells, lanes),
            storage.sequence,
            storage.value_at,
            storage.flow_at,
            bounds.copy(),
            scales,
            shifts,
            block=_cells(longest, lanes),
            offsets=np.empty(ports * longest, np.int32),
            ports=np.empty((ports, 8), np.int64),
            box=np.empty(len(circuit.extents), np.int64),
            digits=np.empty(len(circuit.extents), np.int64),
        )

    def for_thread(self) -> "Workspace":
        """The same values and flows, for a thread that contracts parts of layers."""
        return self._replace(
            flow_at=self.flow_at.copy(),
            block=_cells(len(self.block), 1),
            offsets=np.empty_like(self.offsets),
            # Padded, so that no two threads write to one cache line.
            ports=np.empty((len(self.ports) + 4, 8), np.int64)[2:-2],
            box=np.empty(len(self.box) + 16, np.int64)[8:],
            digits=np.empty(len(self.digits) + 16, np.int64)[8:],
            phases=CONTRACT,
        )


def _cells(count: int, lanes: int) -> Floats:
    """Aligned to a cache line, unless there are too few for that to matter."""
    if lanes == 1 and count < BLOCK:
        return np.empty(count)
    if 8 * count * lanes >= MAPPED_BYTES:
        cells = _mapped(count * lanes)
    else:
        raw = np.empty(count * lanes + 8)
        skip = -raw.ctypes.data % 64 // 8
        cells = raw[skip : skip + count * lanes]
    return cells if lanes == 1 else cells.reshape(count, lanes)


def _mapped(count: int) -> Floats:
    try:
        pages = mmap.mmap(-1, 8 * count, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(str(error)) from None
    with contextlib.suppress(AttributeError, OSError):  # as numpy does, where there are huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages)
