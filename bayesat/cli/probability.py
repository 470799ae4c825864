"""Print the probability of an event given the evidence, and its natural log.

With no event, print the probability of the evidence, Pr(e), or for a field its weight, Z(e).
"""

import math
import sys
from argparse import ArgumentParser, Namespace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

import bayesat
from bayesat.cli import options, uai
from bayesat.cli.explaining import report_verdict
from bayesat.cli.findings import parse_event
from bayesat.cli.output import add_output, check_output, report
from bayesat.models.errors import QueryError


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "event",
        metavar="EVENT",
        nargs="*",
        default=[],
        help="findings (NAME=STATE) or constraints that all hold",
    )
    parser.add_argument(
        "--bounds", action="store_true", help="bounds on the log, for a model too wide to count"
    )
    parser.add_argument("--exceeds", metavar="Q", help="is the probability above Q?")
    options.add_exact(parser)
    options.add_do(parser)
    options.add_evidence(parser)
    options.add_constraints(parser, "further evidence")
    options.add_engine(parser)
    add_output(parser, uai=True)


def run(args: Namespace) -> None:
    from bayesat.models.entries import log_of

    check_output(args)
    if args.bounds and (args.event or args.exact):
        raise QueryError("--bounds is for the evidence alone, and takes no event and no --exact")
    if args.exceeds is not None and not args.event:
        raise QueryError("--exceeds needs an event, as in: probability asia lung=yes --exceeds 0.1")
    if args.uai and (args.event or args.bounds):
        raise QueryError("--uai is for the evidence alone, and takes no event and no --bounds")
    model = options.model_of(args, everything=False)
    event, evidence = parse_event(model, args.event), options.condition_of(args, model)
    doing = [f"do({', '.join(args.do)})"] if args.do else []
    is_network = isinstance(model, bayesat.BayesianNetwork)
    label = f"Pr({' | '.join(['e', *doing])})" if is_network else "Z(e)"
    if args.bounds:
        with options.engine_of(args, model) as engine:
            bounds = engine.log_partition_bounds(evidence)
        lower, upper = _rounded(bounds.lower, ROUND_FLOOR), _rounded(bounds.upper, ROUND_CEILING)
        report(args, lambda: f"{lower} <= ln {label} <= {upper}", bounds._asdict)
        return

    with options.engine_of(args, model) as engine:
        if args.exceeds is not None:
            report_verdict(args, engine.probability_exceeds(event, args.exceeds, evidence))
            return
        if args.event:
            given = ["e"] * bool(args.constraint or evidence) + doing
            label = f"Pr({', '.join(args.event)}{' | ' * bool(given)}{', '.join(given)})"
            answer = engine.probability(event, evidence, exact=args.exact)
        else:
            answer = engine.partition(evidence, exact=args.exact)

    log = log_of(answer) if isinstance(answer, Fraction) else answer.log
    # A double that underflowed must not pass for an impossible event.
    lost = not args.exact and log > -math.inf and answer < sys.float_info.min
    text = str(answer) if args.exact else f"{answer:.10g}"
    data = {"value": None if lost else answer, "log": log, "text": text}
    shown = uai.pr(log) if args.uai else f"{label} = {text}\nln {label} = {log:.10g}"
    report(args, lambda: shown, lambda: data)


def _rounded(bound: float, outwards: str) -> str:
    """Ten digits that are still a bound."""
    return f"{float(Context(10, outwards).create_decimal(bound)):.10g}"
