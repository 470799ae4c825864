"""Every public call and command, on a tiny and a large seeded input, beside the fastest peer.

Times are processor time on one thread: the median of up to 9 runs after a warm-up, with the model
already in each tool's own form. A call makes a new engine unless it is "repeated", which asks 20
cases of a kept one. toulbar2 and pyAgrum's learner read a file, as they must. Commands are whole
processes, beside a script for pyAgrum. The run fails if bayesat fails or two answers differ. A name
with "against" in it marks a row whose two sides do different work.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import DEADLINE, Outcome, Steps
from benchmarks import harness
from benchmarks import peer_calls as peer
from benchmarks.scenes import SIZES, Scene

OURS, TOLERANCE, COMPILE_SECONDS = "bayesat", 1e-5, 120
CALLS: dict[str, tuple[str, Callable | None, dict[str, Callable]]] = {}


def call(name: str, part: str, ours: Callable, digest: Callable | None = None, **peers: Callable):
    """Each side takes a part of the scene. `digest` turns its result into numbers, untimed."""
    CALLS[name] = part, digest, {OURS: ours, **peers}


def numbers(_, result) -> np.ndarray:
    parts = result if isinstance(result, list) else [result]
    return np.hstack([np.ravel(part).astype(float) for part in parts])


def weight(subject, states) -> float:
    return subject.engine.log_partition({**getattr(states, "assignment", states), **subject.seen})


def tables(scene, model) -> np.ndarray:
    model = model if isinstance(model, bayesat.BayesianNetwork) else bayesat.from_pyagrum(model)
    return bayesat.Engine(model).log_likelihood(scene.data[:50]).to_numpy()


def score(scene, graph) -> str:
    """Text is reported, and not compared."""
    scorer = peer.bic_learner(scene)
    families = getattr(graph, "parents", graph).items()
    return f"{sum(scorer.score(child, list(own)) for child, own in families) * np.log(2):.0f}"


def every(marginals, names) -> list[list[float]]:
    return [list(marginals[name].values()) for name in names]


def fitted_classifier(kind: str, scene: Scene):
    from sklearn.naive_bayes import CategoricalNB

    made = bayesat.BayesianNetworkClassifier() if kind == OURS else CategoricalNB()
    return made.fit(*scene.labelled)


def networkx():
    import networkx

    return networkx


kept_classifier, ONE = functools.cache(fitted_classifier), {"threads": 1}

# fmt: off
for kind, part in {"": "net", " of a field": "field", " of noisy-ors": "noisy"}.items():
    call(f"marginals{kind}", part, lambda s: every(s.fresh().marginals(s.seen), s.free), numbers,
         pyagrum=lambda s: peer.posteriors(s.lazy(), s.free))
    call(f"marginals{kind}, repeated", part,
         lambda s: [np.hstack(every(s.engine.marginals(c), s.free)) for c in s.cases], numbers,
         pyagrum=lambda s: peer.each_case(
             s.kept, s.cases, lambda e: np.hstack(peer.posteriors(e, s.free))))
    call(f"one marginal{kind}", part,
         lambda s: every(s.fresh().marginals(s.seen, variables=s.target), [s.target]), numbers,
         pyagrum=peer.posterior)
    call(f"mpe{kind}", part, lambda s: s.fresh().mpe(s.seen), weight,
         **({} if part == "noisy" else {"toulbar2": peer.toulbar2_mpe}),
         **({} if part == "field" else {"pyagrum": lambda s: peer.mpe(s.lazy())}))
    call(f"sample{kind}, given evidence", part, lambda s: s.fresh().sample(1000, s.seen))
call("one marginal, repeated", "net",
     lambda s: [every(s.engine.marginals(c, variables=s.target), [s.target]) for c in s.cases],
     numbers, pyagrum=lambda s: peer.targeted(s, s.cases))
call("one prior marginal", "source",
     lambda s: every(s.fresh().marginals(variables=s.target), [s.target]), numbers,
     pyagrum=lambda s: peer.posterior(s, {}),
     pgmpy=lambda s: s.eliminator().query([s.target], show_progress=False).values)
call("probability", "net", lambda s: s.fresh().probability(s.event, s.seen), numbers,
     pyagrum=lambda s: peer.posterior(s)[0])
call("probability of a formula", "noisy",
     lambda s: s.fresh().probability(bayesat.Is("effect0", "1") | bayesat.Is("effect2", "1")),
     numbers, problog=peer.problog_either)
call("probability_exceeds", "net", lambda s: s.fresh().probability_exceeds(s.event, 0.3, s.seen))
call("partition", "net", lambda s: s.fresh().log_partition(s.seen), numbers,
     pyagrum=lambda s: np.log(s.lazy().evidenceProbability()))
call("partition of a field", "field", lambda s: s.fresh().log_partition())
call("log_partition_bounds", "field", lambda s: s.fresh().log_partition_bounds())
call("joint", "net", lambda s: list(s.fresh().joint(s.few, s.seen).values()), numbers,
     pyagrum=peer.joint)
call("marginals, do=", "net",
     lambda s: every(s.fresh().marginals(s.seen, variables=s.target, do=s.setting), [s.target]),
     numbers, pyagrum=peer.intervened)
call("exact marginals", "source", lambda s: s.fresh().marginals(s.seen, exact=True))
call("exact partition", "net", lambda s: s.fresh().partition(s.seen, exact=True))
call("exact joint", "source", lambda s: s.fresh().joint(s.few, s.seen, exact=True))
call("exact mpe", "net", lambda s: s.fresh().mpe(s.seen, exact=True))
call("compile", "net", lambda s: s.fresh().compile())
call("plan", "net", lambda s: s.fresh().plan(s.seen))
call("marginal_map", "net", lambda s: s.fresh().marginal_map(s.few, s.seen), weight,
     pyagrum=peer.best_of_joint)
call("explanations, 100", "net", lambda s: list(s.fresh().explanations(s.seen, k=100)))
call("kth_mpe, 10", "net", lambda s: s.fresh().kth_mpe(10, s.seen))
call("mpe_exceeds", "net", lambda s: s.fresh().mpe_exceeds(1e-3, s.seen))
call("predict_proba", "", lambda s: s.source.fresh().predict_proba(s.gappy, s.source.target),
     numbers, pyagrum=lambda s: peer.targeted(s.source, s.gappy_cases))
call("log_likelihood", "", lambda s: s.source.fresh().log_likelihood(s.gappy), numbers,
     pyagrum=peer.log_likelihoods)
call("complete", "", lambda s: s.source.fresh().complete(s.gappy),
     pyagrum=lambda s: peer.each_case(s.source.kept, s.gappy_cases, peer.mpe))
for count in 10, 1000:
    call(f"sample, {count}", "net", lambda s, n=count: s.fresh().sample(n),
         pyagrum=lambda s, n=count: peer.samples(s, n).to_pandas())
call("sample, given one finding", "source", lambda s: s.fresh().sample(1000, s.event),
     pyagrum=lambda s: peer.samples(s, 1000, s.event).to_pandas())
call("next_findings", "net", lambda s: sum(s.fresh().next_findings(s.target, s.seen).values()),
     numbers, pyagrum=peer.information)
call("finding_impacts", "source",
     lambda s: [*map(s.fresh().finding_impacts(s.event, s.seen).get, s.seen)],
     lambda _, found: [getattr(each, "without", each) for each in found], pyagrum=peer.retractions)
call("finding_impacts, many", "net", lambda s: s.fresh().finding_impacts(s.event, s.seen))
call("sensitivity", "net", lambda s: s.fresh().sensitivity(s.event, s.seen)[:10])
call("sensitivity of noisy-ors", "noisy", lambda s: s.fresh().sensitivity(s.event, s.seen)[:10])
call("d_separated", "net", lambda s: s.model.d_separated(s.names[0], s.free[-1], s.seen), numbers,
     pyagrum=lambda s: s.gum.isIndependent(s.names[0], s.free[-1], list(s.seen)),
     networkx=lambda s: networkx().is_d_separator(s.networkx, s.names[0], s.free[-1], set(s.seen)))
call("markov_blanket", "net", lambda s: len(s.model.markov_blanket(s.target)), numbers,
     pyagrum=lambda s: peer.gum.MarkovBlanket(s.gum, s.target).size() - 1,
     pgmpy=lambda s: len(s.pgmpy.get_markov_blanket(s.target)))
call("fit", "", lambda s: bayesat.fit(s.source.model, s.data, prior=1, **ONE), tables,
     pyagrum=peer.fitted)
call("fit, maximum likelihood", "", lambda s: bayesat.fit(s.source.model.parents, s.data, **ONE),
     pgmpy=peer.pgmpy_fitted)
call("fit by EM", "",
     lambda s: bayesat.fit(s.source.model, s.gappy, prior=1, iterations=peer.EM_ITERATIONS,
                           tolerance=0, **ONE),
     pyagrum=lambda s: peer.fitted(s, by_em=True))
call("learn, proven best against a hill climb", "", lambda s: bayesat.learn(s.data, **ONE),
     score, pyagrum=peer.climbed)
call("learn with gaps", "", lambda s: bayesat.learn(s.gappy.iloc[:, :15], **ONE))
call("learn_ranked, 10", "", lambda s: list(bayesat.learn_ranked(s.data.iloc[:, :12], 10, **ONE)))
call("local_search", "", lambda s: bayesat.local_search(s.data, **ONE), score,
     pyagrum=peer.climbed, pgmpy=peer.pgmpy_climbed)
call("local_scores", "", lambda s: bayesat.local_scores(s.data, max_parents=1, prune=False, **ONE),
     lambda _, found: np.sort(getattr(found, "scores", found)), pyagrum=peer.family_scores)
call("fit, naive Bayes", "", lambda s: bayesat.fit(s.naive, s.codes, prior=1, **ONE),
     sklearn=functools.partial(fitted_classifier, "sklearn"))
call("classifier, fit, with a search against naive Bayes", "",
     functools.partial(fitted_classifier, OURS),
     sklearn=functools.partial(fitted_classifier, "sklearn"))
call("classifier, predict", "", lambda s: kept_classifier(OURS, s).predict(s.labelled[0]),
     sklearn=lambda s: kept_classifier("sklearn", s).predict(s.labelled[0]))
call("to_pyagrum", "net", lambda s: bayesat.to_pyagrum(s.model))
call("from_pyagrum", "net", lambda s: bayesat.from_pyagrum(s.gum))
call("to_pgmpy", "net", lambda s: bayesat.to_pgmpy(s.model))
call("from_pgmpy", "net", lambda s: bayesat.from_pgmpy(s.pgmpy))
call("to_networkx", "net", lambda s: bayesat.to_networkx(s.model))
call("draw", "source", lambda s: bayesat.draw(s.model, s.seen).dot)
call("draw, without bars", "source", lambda s: bayesat.draw(s.model, bars=False).dot,
     pyagrum=lambda s: s.gum.toDot())
call("draw, as SVG", "source", lambda s: bayesat.draw(s.model, s.seen).svg())
call("load", "net", lambda s: bayesat.load(s.file(".bif")),
     pyagrum=lambda s: peer.gum.loadBN(str(s.file(".bif"))))
call("save", "net", lambda s: bayesat.save(s.model, "out.bif"),
     pyagrum=lambda s: peer.gum.saveBN(s.gum, "out.bif"))
call("export", "net", lambda s: bayesat.export(s.model, "out.wcnf", task="mpe", evidence=s.seen))
call("decode", "net", lambda s: bayesat.decode(*s.solved), weight)
call("load_evidence", "net", lambda s: bayesat.load_evidence(f"{s.file('.uai')}.evid", s.model))
call("save_evidence", "net", lambda s: bayesat.save_evidence(s.seen, "out.evid", s.model))
call("save_scores", "", lambda s: bayesat.save_scores(s.scores, "out.jkl"))
call("learn from scores", "", lambda s: bayesat.learn(s.scores, **ONE))
call("parse_constraint", "source", lambda s: bayesat.parse_constraint(s.few_firsts, s.model))
call("mpe under a constraint", "source", lambda s: s.fresh().mpe(s.seen, constraints=s.constraint))
call("probability of a constraint", "source", lambda s: s.fresh().probability(s.constraint, s.seen))
call("marginals under a constraint", "source", lambda s: s.fresh().marginals(s.constraint & s.seen))
call("relational probability", "", lambda s: bayesat.Engine(s.town, **ONE).probability(*s.gossip),
     numbers, problog=peer.problog_burglary)
call("relational marginals", "", lambda s: bayesat.Engine(s.town, **ONE).marginals(s.gossip[1]))
call("reductions.kth_sat", "", lambda s: bayesat.reductions.kth_sat(s.formula, 3))
call("reductions.solve", "",
     lambda s: bayesat.reductions.solve(bayesat.reductions.kth_sat(s.formula, 3)))

IMPORT = "import json, pyagrum as gum; gum.setNumberOfThreads(1); "
LOAD = "bn = gum.loadBN('net.bif'); "
INFER = LOAD + "ie = gum.LazyPropagation(bn); ie.setEvidence(json.load(open('net.json'))); "
ASK = "net.bif --evidence-file net.json --threads 1"
COMMANDS = {
    "--help": "",
    f"marginals {ASK}": INFER + "print([ie.posterior(n).tolist() for n in bn.names()])",
    f"probability {ASK}": INFER + "print(ie.evidenceProbability())",
    f"mpe {ASK}": INFER + "print(ie.mpe())",
    f"map {ASK} -v v0 v1": INFER + "ie.addJointTarget({0, 1}); ie.jointPosterior({0, 1}).argmax()",
    "sample net.bif -o out.csv": LOAD + "gum.generateSample(bn, 1000, 'out.csv')",
    "learn data.csv --threads 1":
        "learner = gum.BNLearner('data.csv'); learner.useGreedyHillClimbing().useScoreBIC(); "
        "print(learner.useNoPrior().setMaxIndegree(3).learnDAG())",
    "fit source.bif data.csv --prior 1 -o out.bif":
        "bn = gum.loadBN('source.bif'); learner = gum.BNLearner('data.csv', bn); "
        "gum.saveBN(learner.useSmoothingPrior(1).learnParameters(bn.dag()), 'out.bif')",
    "info net.bif": LOAD + "print(bn, gum.LazyPropagation(bn).junctionTree().size())",
    "draw source.bif --no-bars": "print(gum.loadBN('source.bif').toDot())",
    "convert net.bif out.net": LOAD + "gum.saveBN(bn, 'out.net')",
    "export net.bif --task mpe -o out.wcnf": None,
    "generate grid --rows 9 --columns 9 -o out.uai": None,
}
# fmt: on


def process(arguments: list[str], scene: Scene) -> None:
    scene.net.file(".bif"), scene.source.file(".bif"), scene.csv()
    # An installed package has its bytecode, whatever this checkout has.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scene.folder / "bytecode")}
    subprocess.check_output([sys.executable, *arguments], env=os.environ | cached)


for line, script in COMMANDS.items():
    sides = {OURS: ["-m", "bayesat", *line.split()]}
    if script is not None:
        sides["pyagrum"] = ["-c", IMPORT + script]
    runs = {tool: functools.partial(process, arguments) for tool, arguments in sides.items()}
    name = line.split()[0].replace("learn", "learn, proven best against a hill climb")
    call(f"bayesat {name}", "", runs.pop(OURS), **runs)


def processor_seconds(work: Callable, subject: object) -> float:
    def clock() -> float:
        return time.process_time() + sum(os.times()[2:4])

    started = clock()
    work(subject)
    return clock() - started


def run(size: str, turns: list[tuple[str, str]], seconds: float) -> Steps:
    peer.gum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        scene = Scene(SIZES[size], Path(folder))
        for name, tool in turns:
            part, digest, sides = CALLS[name]
            subject = getattr(scene, part) if part else scene
            yield DEADLINE, COMPILE_SECONDS if tool == OURS else seconds
            result = sides[tool](subject)
            trial = functools.partial(processor_seconds, sides[tool], subject)
            taken = harness.median_of(trial, seconds=0.2)
            yield f"{name}/{tool}", {"seconds": taken, "answer": digest and digest(subject, result)}


def outcomes(args: argparse.Namespace, size: str, names: list[str]) -> dict[tuple, Outcome]:
    """One process takes all turns. After a failure, another takes the rest."""
    turns, found = [(name, tool) for name in names for tool in CALLS[name][2]], {}
    caps = argparse.Namespace(time_limit=np.inf, memory_limit=8e9)
    while turns := [turn for turn in turns if turn not in found]:
        outcome = harness.measure(caps, run, size, turns, args.time_limit)
        for turn in turns:
            values = outcome.values.get("/".join(turn), {})
            found[turn] = Outcome(values, None if values else outcome.failure, 0)
            if not values:
                print(f"That was {turn[1]} on {turn[0]} ({size}).", file=sys.stderr)
                break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="TEXT", nargs="+", default=[""], help="in a call's name")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--time-limit", type=float, default=15, help="seconds for a peer's turn")
    args, faults = parser.parse_args(), []
    names = [name for name in CALLS if any(text in name for text in args.only)]
    harness.print_setting("pyagrum", "pgmpy", "pytoulbar2", "problog", "scikit-learn", "networkx")
    for size in args.sizes:
        found, rows = outcomes(args, size, names), []
        for name in names:
            ours, *_ = sides = [found[name, tool] for tool in CALLS[name][2]]
            answers = [side.values["answer"] for side in sides if side.values]
            row, peers = [name, "", harness.cell(ours, "seconds"), "", ""], [*CALLS[name][2]][1:]
            if peers:
                best = min(peers, key=lambda tool: found[name, tool].values.get("seconds", np.inf))
                row = [name, best, *harness.comparison(ours, found[name, best], "seconds")]
            if ours.failure:
                faults.append(f"{name} ({size})")
            elif isinstance(answers[0], str):
                row[0] += f" (BIC {' against '.join(answers)})"
            elif answers[0] is not None:
                differ = (not np.allclose(answers[0], other, TOLERANCE) for other in answers)
                faults += [f"{name} ({size})"] * any(differ)
            rows.append(row)
        harness.print_table(size.title(), ["Call", "Peer", "bayesat", "Peer's time", "Ratio"], rows)
    if faults:
        sys.exit(f"bayesat failed, or the answers differ: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
