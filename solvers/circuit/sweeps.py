"""The two passes over a circuit: values on the way up, flows on the way down."""

from bayesat.models.jit import hot_kernel, interpretable
from bayesat.solvers.circuit.contraction import contract
from bayesat.solvers.circuit.lanes import Semiring, load, over, plus, store
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.scaling import bound, settle
from bayesat.solvers.circuit.workspace import CLOSE, CONTRACT, OPEN, Workspace


@interpretable
@hot_kernel
def sweep(
    semiring: Semiring, circuit: Circuit, space: Workspace, first: int, end: int, up: bool
) -> bool:
    """Pass over `space.sequence[first:end]`, or back down. False if the range gave out.

    Going down leaves each indicator's flows normalised, as posterior probabilities.
    """
    flows, scaled = space.flows, up and semiring.one == 1
    for step in range(end - first):
        layer = space.sequence[first + step if up else end - 1 - step]
        slots = circuit.port_slot[circuit.port_start[layer] : circuit.port_start[layer + 1]]
        if space.phases & OPEN:
            if scaled and not bound(semiring, circuit, space, layer):
                return False
            if not up and slots[0] == len(circuit.size) - 1:
                store(flows, space.flow_at[slots[0]], semiring.one)
        if space.phases & CONTRACT:
            contract(semiring, circuit, space, layer, up)
        if space.phases & CLOSE and scaled:
            settle(semiring, space, slots[0], circuit.size[slots[0]])
        if space.phases & CLOSE and not up:
            for slot in slots[1:]:
                if 0 <= slot - circuit.factor_count < circuit.variable_count:
                    at = space.flow_at[slot]
                    total = load(flows, at)
                    for i in range(1, circuit.size[slot]):
                        total = plus(semiring, total, load(flows, at + i))
                    for i in range(circuit.size[slot]):
                        store(flows, at + i, over(semiring, load(flows, at + i), total))
    return True
