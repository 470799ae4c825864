"""Print the best graph for data or local scores, and what is proven about it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesat
from bayesat.cli import data, options
from bayesat.cli.output import add_output, check_output, report, report_ranking
from bayesat.learning import GRAPH_CLASSES, MOVES, SCORES, SEARCHES
from bayesat.models.errors import QueryError

if TYPE_CHECKING:
    from bayesat.learning.result import LearnedGraph

_LOCAL = "start", "moves", "radius", "steps"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="DATA", help="a .csv, .tsv, .dat or .arff file, or local scores in .jkl"
    )
    group = parser.add_argument_group("scoring")
    group.add_argument("--score", type=str.lower, choices=SCORES, help="default: bic")
    group.add_argument("--ess", metavar="N", type=float, help="BDeu's equivalent sample size")
    group.add_argument("--no-prune", action="store_true", help="write every family to a .jkl file")
    data.add_reading(parser)

    group = parser.add_argument_group("restrictions")
    group.add_argument("--max-parents", metavar="N", type=int, help="default: 3 for data")
    for flag, ends, meaning in (
        ("--require", ("PARENT", "CHILD"), "this arc must be there"),
        ("--forbid", ("PARENT", "CHILD"), "this arc must not be there"),
        ("--edge", ("A", "B"), "an edge of the super-structure"),
    ):
        group.add_argument(
            flag, metavar=ends, nargs=2, action="append", default=[], help=f"{meaning}; repeatable"
        )
    group.add_argument(
        "--super-structure",
        metavar="GRAPH",
        action=options.Once,
        help="join only variables that this graph joins",
    )
    group.add_argument(
        "--tier",
        dest="tiers",
        metavar="NAME",
        nargs="+",
        action="append",
        help="no arc leads back to an earlier tier; repeatable",
    )
    group.add_argument("--class", dest="graph_class", choices=GRAPH_CLASSES, help="default: dag")
    group.add_argument("-k", type=int, help="of a k-branching or a k-node-branching")
    group.add_argument("--max-treewidth", metavar="N", type=int, help="of the moral graph")

    group = options.add_solving(parser, SEARCHES)
    group.add_argument("--validate", action="store_true", help="check against the enumerator")
    group.add_argument("--best", metavar="N", type=options.rank, help="the N best graphs, in order")

    group = parser.add_argument_group("local search")
    group.add_argument("--local-search", action="store_true", help="quick, and with no proof")
    group.add_argument("--start", metavar="GRAPH", help="a network, or JSON that learn wrote")
    group.add_argument("--moves", nargs="+", choices=MOVES, help="default: all")
    group.add_argument("--radius", metavar="N", type=int, help="the most edits in one step")
    group.add_argument("--steps", metavar="N", type=int, help="default: until none improves")
    add_output(parser, files="the result, a network (any model file) or local scores (.jkl)")


def run(args: Namespace) -> None:
    from bayesat.models.formats import MODEL_FORMATS
    from bayesat.models.formats.text import format_suffix

    suffix = format_suffix(Path(args.output or ""))
    wants_network = suffix in MODEL_FORMATS
    _refuse_misuse(args, suffix, wants_network)
    task = _task_of(args)
    if suffix == ".jkl":
        scores = bayesat.local_scores(args.source, prune=not args.no_prune, **task)
        bayesat.save_scores(scores, args.output)
    elif args.best:
        ranking = bayesat.learn_ranked(args.source, args.best, **task)
        report_ranking(args, ranking, args.best, "graphs", _listing)
    else:
        if args.start is not None:
            args.start = data.graph_in(args.start)
        search = bayesat.local_search if args.local_search else bayesat.learn
        found = search(args.source, **data.given(args, *_LOCAL), **task)
        shown = Namespace(json=args.json, output=None if wants_network else args.output)
        report(shown, lambda: str(found), found.to_dict)
        if wants_network:
            bayesat.save(found.network, args.output)


def _refuse_misuse(args: Namespace, suffix: str, wants_network: bool) -> None:
    """Before the search, which may be long."""
    from bayesat.models.formats.text import format_suffix

    options.refuse(args, "--best", "--local-search")
    if not args.local_search and (stray := data.given(args, *_LOCAL)):
        raise QueryError(f"--{next(iter(stray))} needs --local-search")
    if args.no_prune and suffix != ".jkl":
        raise QueryError("--no-prune is for writing local scores, as with -o scores.jkl")
    if suffix == ".jkl" and (args.best or args.local_search or args.json):
        raise QueryError("-o with .jkl writes local scores: no --best, --local-search or --json")
    if wants_network and args.best:
        raise QueryError(f"a {suffix} file holds one network; write --best to a .json file")
    if wants_network and format_suffix(Path(args.source)) == ".jkl":
        raise QueryError("local scores hold no data for tables; use -o graph.json, and then fit")
    check_output(args)


def _task_of(args: Namespace) -> dict[str, Any]:
    edges = args.edge or None
    if args.super_structure is not None:
        graph = data.graph_in(args.super_structure)
        parents = graph.parents if isinstance(graph, bayesat.BayesianNetwork) else graph
        edges = [*args.edge, *((parent, child) for child in parents for parent in parents[child])]
    return {
        **data.given(args, "score", "ess", "max_parents", "tiers", "graph_class", "k"),
        **data.given(args, "max_treewidth", "solver", "validate", *options.LIMITS),
        **data.reading_of(args),
        "required": args.require,
        "forbidden": args.forbid,
        "super_structure": edges,
    }


def _listing(ranking: list[LearnedGraph]) -> str:
    return "\n\n".join(f"rank {rank}\n{found}" for rank, found in enumerate(ranking, 1))
