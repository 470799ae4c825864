"""Write a problem for an external solver. `bayesat decode` reads its answer."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import bayesat
from bayesat.cli import data, options
from bayesat.cli.output import check_output
from bayesat.exchange import FORMATS
from bayesat.learning import GRAPH_CLASSES, SCORES
from bayesat.models.errors import QueryError

_LEARNING = "score", "ess", "max_parents", "graph_class", "k", "max_treewidth"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="SOURCE", help="a model or an example; to learn, data or local scores"
    )
    options.add_domain(parser)
    parser.add_argument("--task", choices=FORMATS, required=True)
    formats = "; ".join(f"{task}: {', '.join(own)}" for task, own in FORMATS.items())
    parser.add_argument("--format", help=f"by default the suffix of FILE ({formats})")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="write here")
    parser.add_argument("--encoding", metavar="NAME", help="compact (default), classic or log")
    parser.add_argument(
        "--at-most-one", metavar="NAME", help="pairwise (default), or another of python-sat's"
    )
    parser.add_argument("--presolve", action="store_true", help="simplify the problem first")
    options.add_variables(parser)
    options.add_evidence(parser)
    options.add_constraints(parser, "a condition on assignments")

    group = parser.add_argument_group("learning, as in bayesat learn")
    group.add_argument("--score", type=str.lower, choices=SCORES)
    group.add_argument("--ess", metavar="N", type=float)
    group.add_argument("--class", dest="graph_class", choices=GRAPH_CLASSES)
    for flag in ("-k", "--max-parents", "--max-treewidth"):
        group.add_argument(flag, metavar="N", type=int)
    data.add_reading(parser)


def run(args: Namespace) -> None:
    check_output(args, beside=(".evid", ".query", ".key") if _is_uai(args) else ())
    given = data.given(args, "task", "format", "encoding", "at_most_one", "presolve", *_LEARNING)
    source, query = _learning(args) if args.task == "learn" else _inference(args)
    for path in bayesat.export(source, args.output, **given, **query):
        print(path)


def _is_uai(args: Namespace) -> bool:
    from bayesat.models.formats.text import format_suffix

    return (args.format or format_suffix(Path(args.output))[1:]) == "uai"


def _learning(args: Namespace) -> tuple[object, dict[str, Any]]:
    if args.evidence or args.evidence_file or args.constraint or args.variables or args.query_file:
        raise QueryError("the task learn takes no evidence, constraints or variables")
    if args.domain is not None:
        raise QueryError("the task learn takes no domain")
    return args.model, data.reading_of(args)


def _inference(args: Namespace) -> tuple[object, dict[str, Any]]:
    if args.no_header or args.missing or args.bins or args.categorical:
        raise QueryError("the options for reading data go with the task learn")
    names_some = args.evidence or args.evidence_file or args.constraint or args.variables
    model = options.model_of(args, everything=args.task == "mpe" or not names_some)
    return model, {
        "evidence": options.evidence_of(args, model),
        "variables": options.variables_of(args, model),
        "constraints": options.constraint_of(args, model),
    }
