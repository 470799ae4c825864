"""The next finding and sensitivity on hepar2 beside loops in pyAgrum; sampling alarm beside pgmpy.

One thread, wall-clock times after a warm-up, with the model loaded and the engine reused.
The target is Cirrhosis, given three findings. For the next finding pyAgrum propagates once for each
of its states, as we do. For sensitivity it moves each free parameter, and propagates to the target
alone. The run fails if the answers differ or a target is missed.
"""

import tempfile
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import Steps, timed
from bayesat.models.formats.text import read_text
from benchmarks import harness

TARGET, SEEN = "Cirrhosis", {"jaundice": "present", "fatigue": "present", "alcoholism": "present"}
SAMPLES, STEP = 100_000, 1e-6
FINDING, SENSITIVITY, SAMPLING = "Next finding", "Sensitivity", f"{SAMPLES:,} samples"
SPEEDUPS = {FINDING: 10, SENSITIVITY: 100, SAMPLING: 10}


def seconds(work) -> float:
    work()
    return harness.median_of(lambda: timed(work)[0], most=99)


def ours(hepar2: Path, alarm: Path) -> Steps:
    engine, sampler = (bayesat.Engine(bayesat.load(path), threads=1) for path in (hepar2, alarm))
    event = {TARGET: engine.model.variables[TARGET][0]}
    engine.compile()
    yield FINDING, seconds(lambda: engine.next_findings(TARGET, SEEN))
    yield SENSITIVITY, seconds(lambda: engine.sensitivity(event, SEEN))
    yield SAMPLING, seconds(lambda: sampler.sample(SAMPLES, seed=0))
    yield "bits", sum(engine.next_findings(TARGET, SEEN).values())
    states = engine.model.variables
    free = (
        parameter
        for parameter in engine.sensitivity(event, SEEN)
        for child, state in [*parameter.states.items()][-1:]
        if state != states[child][-1]
    )
    yield "slopes", sum(abs(parameter.derivative) for parameter in free)


def theirs(hepar2: Path, alarm: Path) -> Steps:
    import pyagrum as gum
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling

    gum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hepar2.bif")).write_text(read_text(hepar2))
        net = gum.loadBN(str(path))
    inference, others = gum.LazyPropagation(net), sorted(net.names() - {TARGET, *SEEN})

    def information() -> float:
        inference.setEvidence(SEEN)
        shares, rows = inference.posterior(TARGET).toarray(), []
        for state in range(len(shares)):
            inference.setEvidence({**SEEN, TARGET: state})
            rows.append(np.concatenate([inference.posterior(name).toarray() for name in others]))
        rows = np.array(rows).clip(min=1e-300)
        return float(shares @ (rows * np.log2(rows / (shares @ rows))).sum(1))

    def posterior() -> float:
        single = gum.LazyPropagation(net)
        single.setEvidence(SEEN)
        single.addTarget(TARGET)
        return single.posterior(TARGET)[0]

    def slopes() -> float:
        before, total = posterior(), 0.0
        for name in net.names():
            table = net.cpt(name)
            rows = table.toarray().reshape(-1, net.variable(name).domainSize())
            for row, state in np.ndindex(len(rows), rows.shape[1] - 1):
                moved, value = rows.copy(), rows[row, state]
                step = STEP if value < 0.5 else -STEP
                rest = rows[row].sum() - value
                moved[row] -= step * rows[row] / rest if rest else step / (rows.shape[1] - 1)
                moved[row, state] = value + step
                table.fillWith(moved.ravel().tolist())
                total += abs(posterior() - before) / STEP
            table.fillWith(rows.ravel().tolist())
        return total

    yield FINDING, seconds(information)
    yield "bits", information()
    yield from zip((SENSITIVITY, "slopes"), timed(slopes), strict=True)
    sampler = BayesianModelSampling(BIFReader(string=read_text(alarm)).get_model())
    yield SAMPLING, seconds(lambda: sampler.forward_sample(SAMPLES, seed=0, show_progress=False))


def main() -> None:
    args = harness.arguments(__doc__, "bnlearn", ".bif", only=("hepar2", "alarm"))
    pair = [harness.measure(args, job, *args.instances.values()) for job in (ours, theirs)]
    harness.print_setting("pyagrum", "pgmpy")
    rows = [[step, *harness.comparison(*pair, step), f"{n}x"] for step, n in SPEEDUPS.items()]
    harness.print_table("Diagnosis", ["Case", "bayesat", "Rival", "Speed-up", "Target"], rows)
    faults = [step for step, n in SPEEDUPS.items() if (harness.speedup(*pair, step) or 0) < n]
    for answer in "bits", "slopes":
        found = [outcome.values.get(answer, np.nan) for outcome in pair]
        if not np.isclose(*found, rtol=1e-3):
            faults.append(f"{answer} {found}")
    harness.fail_if(faults, "missed")


if __name__ == "__main__":
    main()
