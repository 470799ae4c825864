"""The other tools' side of those calls in `benchmarks.calls` that take more than a line."""

import math

import numpy as np
import pyagrum as gum

from benchmarks.scenes import PRIOR, Scene, Subject

EM_ITERATIONS = 5


def posteriors(engine, names) -> list[np.ndarray]:
    engine.makeInference()
    return [engine.posterior(name).toarray() for name in names]


def posterior(subject: Subject, evidence=None) -> np.ndarray:
    engine = subject.lazy(evidence)
    engine.addTarget(subject.target)
    return engine.posterior(subject.target).toarray()


def each_case(engine, cases, ask) -> list:
    answers = []
    for case in cases:
        engine.setEvidence(case)
        answers.append(ask(engine))
    return answers


def targeted(subject: Subject, cases) -> list[np.ndarray]:
    engine = subject.lazy()
    engine.addTarget(subject.target)
    return each_case(engine, cases, lambda e: e.posterior(subject.target).toarray())


def joint(subject: Subject) -> np.ndarray:
    engine = subject.lazy()
    engine.addJointTarget(set(subject.few))
    return engine.jointPosterior(set(subject.few)).reorganize(subject.few[::-1]).toarray()


def best_of_joint(subject: Subject) -> dict[str, str]:
    table, states = joint(subject), subject.model.variables
    best = np.unravel_index(table.argmax(), table.shape)
    return {name: states[name][state] for name, state in zip(subject.few, best, strict=True)}


def intervened(subject: Subject) -> np.ndarray:
    others = len(subject.model.variables[subject.cause]) - 1
    network, evidence = gum.mutilateBN(subject.gum, {subject.cause: [1] + [0] * others})
    return gum.getPosterior(network, evs=evidence | subject.seen, target=subject.target).toarray()


def mpe(engine) -> dict[str, str]:
    return engine.mpe().todict(withLabels=True)


def toulbar2_mpe(subject: Subject) -> dict[str, str]:
    import pytoulbar2

    network = pytoulbar2.CFN(vac=0)
    network.Read(str(subject.file(".uai")))
    best = zip(subject.model.variables.items(), network.Solve()[0], strict=True)
    return {name: states[state] for (name, states), state in best}


def problog(program: str) -> float:
    """The probability of its one query."""
    from problog import get_evaluatable
    from problog.program import PrologString

    return sum(get_evaluatable().create_from(PrologString(program)).evaluate().values())


def problog_burglary(scene: Scene) -> float:
    (event,), evidence = scene.gossip
    lines = [f"near({a}, {b})." for a, b in scene.neighbours]
    lines += [f"evidence({atom}, {str(holds).lower()})." for atom, holds in evidence.items()]
    return problog(
        "0.01::burglary(X). 0.9::alarm(X) :- burglary(X). 0.02::alarm(X) :- \\+burglary(X). "
        f"0.8::calls(X) :- near(X, Y), alarm(Y). {' '.join(lines)} query({event})."
    )


def problog_either(subject: Subject) -> float:
    lines = [f"{PRIOR}::{cause}." for cause in subject.free]
    for effect, node in subject.model.noisy.items():
        lines += [f"{p}::{effect} :- {cause}." for cause, p in node.causes.items()]
        lines.append(f"{node.leak}::{effect}.")
    return problog(" ".join(lines) + " any :- effect0. any :- effect2. query(any).")


def information(subject: Subject) -> float:
    """The bits of all unobserved variables, from a propagation for each state of the target."""
    others = [name for name in subject.free if name != subject.target]
    shares = posterior(subject)
    cases = [{**subject.seen, subject.target: state} for state in range(len(shares))]
    rows = np.array(each_case(subject.kept, cases, lambda e: np.hstack(posteriors(e, others))))
    return float(shares @ (rows * np.log2(rows / (shares @ rows))).sum(1))


def retractions(subject: Subject) -> list[float]:
    """A change needs the posterior with all findings too."""
    cases = [{n: s for n, s in subject.seen.items() if n != left} for left in subject.seen]
    return [answer[0] for answer in targeted(subject, [subject.seen, *cases])][1:]


def samples(subject: Subject, count: int, evidence=None):
    """By rejection, if there is evidence."""
    generator = gum.BNDatabaseGenerator(subject.gum)
    generator.drawSamples(count, evidence or {})
    return generator


def log_likelihoods(scene: Scene) -> list[float]:
    return each_case(
        scene.source.kept, scene.gappy_cases, lambda e: math.log(e.evidenceProbability())
    )


def learner(scene: Scene, frame: str = "data"):
    """It reads a file in any case, so it gets one that is ready."""
    return gum.BNLearner(str(scene.csv(frame)), scene.source.gum)


def bic_learner(scene: Scene):
    made = gum.BNLearner(str(scene.csv()))  # what its setters return does not keep it alive
    made.useGreedyHillClimbing().useScoreBIC().useNoPrior().setMaxIndegree(3)
    return made


def fitted(scene: Scene, by_em: bool = False):
    fitter = learner(scene, "gappy" if by_em else "data")
    fitter.useSmoothingPrior(1)
    if by_em:
        fitter.useEM(1e-12, 0)
        fitter.EMsetMaxIter(EM_ITERATIONS)
    return fitter.learnParameters(scene.source.gum if by_em else scene.source.gum.dag())


def climbed(scene: Scene) -> dict[str, list[str]]:
    climber = bic_learner(scene)
    arcs, name = climber.learnDAG(), climber.nameFromId
    return {name(child): [*map(name, arcs.parents(child))] for child in arcs.nodes()}


def pgmpy_climbed(scene: Scene) -> dict[str, list[str]]:
    from pgmpy.causal_discovery import HillClimbSearch

    search = HillClimbSearch("bic-d", max_indegree=3, return_type="dag", show_progress=False)
    arcs = search.fit(scene.data).causal_graph_
    return {child: list(arcs.predecessors(child)) for child in arcs}


def pgmpy_fitted(scene: Scene):
    from pgmpy.models import DiscreteBayesianNetwork

    return DiscreteBayesianNetwork(scene.source.networkx.edges).fit(scene.data)


def family_scores(scene: Scene) -> list[float]:
    """Of every family with at most one parent."""
    scorer, names = bic_learner(scene), scene.source.names
    return [scorer.score(a, [b] * (a != b)) * math.log(2) for a in names for b in names]
