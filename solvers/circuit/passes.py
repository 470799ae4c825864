"""Passes in stages short enough for the clock and Ctrl-C, with large layers shared by threads.

A large layer is cut into parts by fixing some axes of its box. Parts never share a node. They do
share the cells of an input that lacks one of those axes, so there each thread adds to flows of its
own, and the axes are chosen to keep such inputs small.
"""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Ints
from bayesat.solvers.circuit.lanes import Semiring
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.storage import Storage
from bayesat.solvers.circuit.sweeps import sweep
from bayesat.solvers.circuit.workspace import CLOSE, OPEN, Workspace

ELEMENTS_PER_CALL = 1 << 24
WORTH_SHARING = 1 << 18  # elements of a layer
_CELLS_APART = 512  # a page; threads that write closer to each other contend for cache lines


class Stage(NamedTuple):
    """Consecutive layers of a sequence: many small ones, or one in parts."""

    first: int
    end: int
    elements: int
    parts: tuple[int, ...] | None = None
    """For the first axes of its box, into how many parts each is cut: its extent, or 1."""
    shared: tuple[int, ...] = ()
    """The input slots whose flows several parts add to."""


class Schedule(NamedTuple):
    storage: Storage
    segments: list[list[Stage]]
    threads: int
    spare_cells: int
    """At the end of the flows, for each thread but the first."""

    @classmethod
    def of(cls, circuit: Circuit, storage: Storage, threads: int) -> "Schedule":
        segments = [
            _stages(circuit, storage.sequence, first, end, threads)
            for first, end in itertools.pairwise(storage.cuts)
        ]
        stages = [stage for segment in segments for stage in segment if stage.parts is not None]
        spare = max((sum(int(circuit.size[s]) + 8 for s in x.shared) for x in stages), default=0)
        if storage.flow_cells and spare:
            storage = storage._replace(flow_cells=storage.flow_cells + (threads - 1) * spare)
        return cls(storage, segments, threads, spare)

    def before(self, segment: int) -> list[list[Stage]]:
        """What must be computed again on the way down, to have a segment's values at hand."""
        return self.segments[self.storage.resume[segment] : segment + 1]

    @property
    def recomputed(self) -> int:
        """The elements that a downward pass computes again."""
        again = map(self.before, range(len(self.segments) - 1))
        return sum(stage.elements for each in again for segment in each for stage in segment)


def run_passes(
    semiring: Semiring,
    circuit: Circuit,
    schedule: Schedule,
    space: Workspace,
    budget: Budget,
    descend: bool,
) -> tuple[float, float] | None:
    """The root's value and shift, or None if the range of a double gave out.

    If asked to descend, and the root is not zero, it leaves the posteriors in the flows.
    """
    segments = schedule.segments
    if len(segments) == len(segments[0]) == 1 and segments[0][0].parts is None:
        first, end = segments[0][0][:2]  # as below, which a small query cannot afford
        budget.check_time()
        if not sweep(semiring, circuit, space, first, end, True):
            return None
        root = space.values.item(space.value_at[-1]), space.shifts.item(-1)
        if descend and root[0] != semiring.zero:
            sweep(semiring, circuit, space, first, end, False)
        return root

    upward = [(stage, True) for segment in segments for stage in segment]
    downward: list[tuple[Stage, bool]] = []
    for segment in reversed(range(len(segments) if descend else 0)):
        if segment < len(segments) - 1:
            downward += [(stage, True) for again in schedule.before(segment) for stage in again]
        downward += [(stage, False) for stage in reversed(segments[segment])]
    work = sum(stage.elements * (2 - up) for stage, up in upward + downward)
    with Progress("Counting", work) as progress, _Crew(semiring, circuit, schedule, space) as crew:

        def run(stage: Stage, up: bool) -> bool:
            budget.check_time()
            progress.advance(stage.elements * (2 - up))
            if stage.parts is None:
                return sweep(semiring, circuit, space, stage.first, stage.end, up)
            return crew.share(stage, stage.parts, up, budget)

        if not all(itertools.starmap(run, upward)):
            return None
        root = space.values.item(space.value_at[-1]), space.shifts.item(-1)
        for stage, up in downward if root[0] != semiring.zero else ():
            run(stage, up)
        return root


class _Crew:
    """The threads of one evaluation."""

    def __init__(
        self, semiring: Semiring, circuit: Circuit, schedule: Schedule, space: Workspace
    ) -> None:
        self._semiring, self._circuit, self._space = semiring, circuit, space
        self._spare_cells = schedule.spare_cells
        self._spaces = [space.for_thread() for _ in range(schedule.threads)]
        self._pool = ThreadPoolExecutor(schedule.threads)
        self._dismissed = threading.Event()

    def __enter__(self) -> "_Crew":
        return self

    def __exit__(self, *_: object) -> None:
        self._dismissed.set()
        self._pool.shutdown()

    def share(self, stage: Stage, parts: tuple[int, ...], up: bool, budget: Budget) -> bool:
        semiring, circuit, space = self._semiring, self._circuit, self._space
        shared = [] if up else [(slot, int(circuit.size[slot])) for slot in stage.shared]

        def call(own: Workspace) -> bool:
            return sweep(semiring, circuit, own, stage.first, stage.end, up)

        def work(thread: int) -> None:
            own, spare = self._spaces[thread], len(space.flows) - thread * self._spare_cells
            for slot, size in shared:
                if thread:
                    own.flow_at[slot], spare = spare, spare + size + 8
                space.flows[own.flow_at[slot] :][:size] = semiring.zero
            every = itertools.product(*(range(count) if count > 1 else [-1] for count in parts))
            for part in itertools.islice(every, thread, None, len(self._spaces)):
                budget.check_time()
                if self._dismissed.is_set():
                    return
                call(own._replace(part=np.array(part, np.int64)))

        if not call(space._replace(phases=OPEN)):
            return False
        others = [self._pool.submit(work, thread) for thread in range(1, len(self._spaces))]
        work(0)
        for other, own in zip(others, self._spaces[1:], strict=True):
            other.result()
            for slot, size in shared:
                total = space.flows[space.flow_at[slot] :][:size]
                semiring.plus(total, space.flows[own.flow_at[slot] :][:size], out=total)
                own.flow_at[slot] = space.flow_at[slot]
        return call(space._replace(phases=CLOSE))


def _stages(circuit: Circuit, sequence: Ints, first: int, end: int, threads: int) -> list[Stage]:
    counts = circuit.element_count[sequence[first:end]]
    large = WORTH_SHARING if threads > 1 else ELEMENTS_PER_CALL
    if (total := int(counts.sum())) < large:
        return [Stage(first, end, total)]
    stages: list[Stage] = []
    for turn, count in enumerate(counts.tolist(), first):
        last = stages[-1] if stages else None
        if count >= large and circuit.is_dense(sequence[turn]):
            stages.append(Stage(turn, turn + 1, count, *_parts(circuit, sequence[turn], threads)))
        elif last and last.parts is None and last.elements < ELEMENTS_PER_CALL:
            stages[-1] = Stage(last.first, turn + 1, last.elements + count)
        else:
            stages.append(Stage(turn, turn + 1, count))
    return stages


def _parts(circuit: Circuit, layer: int, threads: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    box, strides = circuit.box(layer)
    slots = circuit.slots(layer)
    outer = int((strides[0] == 0).argmax())  # the axes before the summed one
    lacks = (strides[:, :outer] == 0) & (slots >= circuit.factor_count)[:, None]
    interleaves = (strides[:, :outer] > 0) & (strides[:, :outer] < _CELLS_APART)
    price = circuit.size[slots] @ (lacks + interleaves / 4)
    parts = [1] * outer
    shared, count = np.zeros(len(slots), bool), 1
    for axis in np.argsort(price, kind="stable").tolist():
        is_even = count % threads == 0 or count >= 8 * threads
        if is_even and circuit.element_count[layer] <= count * ELEMENTS_PER_CALL:
            break
        parts[axis], count = int(box[axis]), count * int(box[axis])
        shared |= lacks[:, axis] & (parts[axis] > 1)
    return tuple(parts), tuple(slots[shared].tolist())
