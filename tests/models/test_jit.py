import signal

import numpy as np
import pytest

from bayesat.encoders.simplify import simplify
from tests.medium import complete_field


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_an_interrupt_inside_a_kernel_is_a_keyboard_interrupt():
    graph, possible = complete_field(0, 100).graph, np.ones(200, bool)
    simplify(graph, possible)

    def until_interrupted():
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        while True:
            simplify(graph, possible)

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(30):
            with pytest.raises(KeyboardInterrupt):
                until_interrupted()
    finally:
        signal.signal(signal.SIGALRM, previous)
