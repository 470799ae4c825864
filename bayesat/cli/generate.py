"""Write a benchmark instance, with its evidence and query, and print the command that solves it."""

from __future__ import annotations

import inspect
import json
import shlex
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesat
from bayesat.cli import options
from bayesat.cli.findings import parse_event, parse_findings
from bayesat.cli.output import check_output
from bayesat.models.errors import QueryError

if TYPE_CHECKING:
    from bayesat.models.reductions.records import Count, Explain, Improve, Learn, Query

# A kind is a function of `bayesat.reductions`. Its parameters are filled by name, from the options
# below and from SOURCE, so a new kind needs one line here.
KINDS = {
    "grid": ("grid", "a random field on a grid: --rows, --columns"),
    "random-network": ("random_network", "a random network: --nodes"),
    "noisy-or": ("noisy_or", "a two-layer noisy-or network: --causes, --effects"),
    "to-field": ("to_field", "a NETWORK as a field"),
    "to-network": ("to_network", "a FIELD as a network"),
    "remove-condition": ("remove_condition", "a NETWORK's Pr(--event | -e) > --threshold"),
    "majority-test": ("majority_test", "a NETWORK's Pr(--event) > --threshold, as a majority"),
    "majsat": ("majsat", "do most assignments satisfy a FORMULA?"),
    "maj-2monsat": ("maj_2monsat", "the same for clauses of two positive literals"),
    "3sat": ("three_sat", "is a FORMULA satisfiable?"),
    "kth-sat": ("kth_sat", "a FORMULA's -k th largest model"),
    "lex-sat": ("lex_sat", "a FORMULA's largest model"),
    "kth-num-sat": ("kth_num_sat", "the -k th largest --explained prefix with --completions"),
    "lex-num-sat": ("lex_num_sat", "the largest --explained prefix with --completions"),
    "qbf": ("qbf", "count a QDIMACS formula's models, by a relational network"),
    "pi-k-sat": ("pi_k_sat", "the same with one level of nesting for each block"),
    "feedback-arc-set": ("feedback_arc_set", "the fewest arcs that meet a GRAPH's cycles"),
    "clique-treewidth": ("clique_by_treewidth", "a GRAPH's clique of --colours, at low width"),
    "clique-branching": ("clique_by_branching", "the same as a node branching"),
    "independent-set": ("independent_set", "-k independent vertices of a GRAPH, by reversals"),
}
_NUMBERS = {
    "--rows": "of a grid",
    "--columns": "of a grid",
    "--nodes": "of a random network",
    "--causes": "of a noisy-or network",
    "--effects": "of a noisy-or network",
    "--parents": "of each node; default: 2, or 3 for noisy-or",
    "--states": "of each variable; default: 2",
    "--seed": "default: 0",
    "--observed": "how many variables are evidence; default: 0, or all effects",
    "--explained": "how many variables marginal MAP explains",
    "--completions": "how many satisfying completions a prefix must have",
    "-k": "a rank, or the size of an independent set",
}
_SOURCES = "network", "field", "formula", "qdimacs", "graph"


def configure(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "kinds:\n" + "\n".join(f"  {k:<18}{told}" for k, (_, told) in KINDS.items())
    add = parser.add_argument
    add("kind", metavar="KIND", type=str.lower, choices=KINDS, help="see below")
    add("source", metavar="SOURCE", nargs="?", help="a model, a (Q)DIMACS file or an edge list")
    add("-o", "--output", metavar="FILE", required=True, help="a model file, or .rbn or .jkl")
    for flag, meaning in _NUMBERS.items():
        add(flag, metavar="N", type=int, help=meaning)
    add("--formula", metavar="TEXT", help="in place of SOURCE, as in '(a | ~b) & c'")
    add("--always", action="store_true", default=None, help="pad, so that there is an answer")
    add("--colours", metavar="K|FILE", help="a clique's size, or lines of 'VERTEX COLOUR'")
    add("--event", metavar="NAME=STATE", action="append", help="repeatable")
    add("-e", "--evidence", metavar="NAME=STATE", action="append", help="repeatable")
    add("--threshold", metavar="Q", help="as in 0.05 or 1/20")
    add("--bias", metavar="EPSILON", help="of the majority test; default: 1/2")


def run(args: Namespace) -> None:
    from bayesat import reductions

    build: Callable[..., Any] = getattr(reductions, KINDS[args.kind][0])
    given = {name: value for name, value in vars(args).items() if value is not None}
    del given["kind"], given["output"]
    check_output(args)
    if "seed" in inspect.signature(build).parameters:
        asked = {name: given.pop(name) for name in ("observed", "explained") if name in given}
        model = build(**_arguments(args.kind, build, given))
        effects = list(model.variables)[args.causes :] if args.effects else None
        asked.setdefault("observed", len(effects or ()))
        print(
            _written(
                reductions.random_query(model, **asked, among=effects, seed=args.seed or 0), args
            )
        )
    else:
        reduction = build(**_arguments(args.kind, build, given))
        print(f"# {reduction.reading}\n{_written(reduction.query, args)}")


def _arguments(kind: str, build: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    from bayesat.reductions import Formula, Graph, QuantifiedFormula

    parameters = inspect.signature(build).parameters
    role = next((name for name in _SOURCES if name in parameters), "source")
    path = given.pop("source", None)
    if path is not None:
        if role in given:
            raise QueryError("give a SOURCE file or --formula, not both")
        given[role] = path
    for name in given:
        if name not in parameters:
            raise QueryError(f"{kind} takes no {_spelt(name)}")
    for name, parameter in parameters.items():
        if name not in given and parameter.default is parameter.empty:
            source = "QDIMACS file" if name == "qdimacs" else name
            wanted = f"a {source} as SOURCE{', or --formula' * (name == 'formula')}"
            raise QueryError(f"{kind} needs {wanted if name == role else _spelt(name)}")

    if role in ("network", "field"):
        model = given[role] = options.model_of(Namespace(model=path))
        for name, parse in (("event", parse_event), ("evidence", parse_findings)):
            if name in given:
                given[name] = parse(model, given[name])
    elif path is not None:
        loaders = {"graph": Graph.load, "qdimacs": QuantifiedFormula.load}
        given[role] = loaders.get(role, Formula.load)(path)
    if "colours" in given:
        given["colours"] = _colours(given["colours"])
    return given


def _spelt(name: str) -> str:
    return {"source": "SOURCE", "k": "-k"}.get(name, f"--{name}")


def _colours(text: str) -> int | dict[str, str]:
    from bayesat.reductions import Graph

    if text.removeprefix("-").isdecimal():
        return int(text)
    colours: dict[str, str] = {}
    for vertex, colour in Graph.load(text).edges:
        if colours.setdefault(vertex, colour) != colour:
            raise bayesat.FileError(f"the vertex {vertex!r} has two colours", text)
    return colours


def _written(query: Query, args: Namespace) -> str:
    """Write the files, and return the command."""
    from bayesat.reductions import Count, Explain

    file = f"./{args.output}" if args.output.startswith("-") else args.output
    words = (
        _inference(query, file) if isinstance(query, Count | Explain) else _learning(query, file)
    )
    return shlex.join(["bayesat", *map(str, words)])


def _inference(query: Count | Explain, file: str) -> Sequence[object]:
    from bayesat.models.formats import rbn_writer
    from bayesat.reductions import Count
    from bayesat.relational import RelationalNetwork

    model = query.model
    if isinstance(model, RelationalNetwork):
        rbn_writer.save(model, file)
        findings = [f"{atom}={state}" for atom, state in query.evidence.items()]
        return ["probability", file, "--domain", model.domain.size, *findings, "--exact"]
    bayesat.save(model, file)
    for suffix in (".evid", ".evid.json", ".query"):  # those of the model just replaced
        Path(file + suffix).unlink(missing_ok=True)
    are_states = all(isinstance(finding, str) for finding in query.evidence.values())
    evidence = f"{file}.evid" if are_states else f"{file}.evid.json"
    bayesat.save_evidence(query.evidence, evidence, model)
    words: list[object] = [file, "--evidence-file", evidence]
    if isinstance(query, Count):
        return ["probability", *words, "--exact"]
    if query.variables:
        bayesat.save_query(query.variables, f"{file}.query", model)
        words += ["--query-file", f"{file}.query"]
    if query.rank:
        words += ["--rank", query.rank, "--exact"]
    if query.between:
        words += ["--between", *query.between]
    if query.exceeds is not None:
        words += ["--exceeds", query.exceeds]
    return ["map" if query.variables else "mpe", *words]


def _learning(query: Learn | Improve, file: str) -> Sequence[object]:
    from bayesat.models.formats import opened
    from bayesat.models.formats.text import write_text
    from bayesat.reductions import Learn

    bayesat.save_scores(query.scores, file)
    if isinstance(query, Learn):
        restriction = [] if query.k is None else ["--class", query.graph_class, "-k", query.k]
        return ["learn", file, *restriction]
    start = f"{file}.start.json"
    with opened(start, "a graph", {".json": None}):
        write_text(Path(start), json.dumps({"parents": query.start}) + "\n")
    search = ["--moves", "reverse", "--radius", query.reversals, "--steps", 1]
    return ["learn", file, "--local-search", "--start", start, *search]
