"""Check what an external solver printed for an exported problem, and print the answer."""

import sys
from argparse import ArgumentParser, Namespace

import bayesat
from bayesat.cli.output import add_output, report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("problem", metavar="FILE", help="what bayesat export wrote")
    parser.add_argument(
        "answer", metavar="OUTPUT", help="the solver's output or solution file; - is standard input"
    )
    add_output(parser)


def run(args: Namespace) -> None:
    from bayesat.exchange.key import any_file
    from bayesat.results import Weight

    with any_file(args.answer) as file:
        output = sys.stdin.buffer.read() if args.answer == "-" else file.read_bytes()
    found = bayesat.decode(args.problem, output)
    if isinstance(found, Weight):
        count = {"probability": float(found), "log_probability": found.log}
        report(args, lambda: f"{found:.10g} (log {found.log:.6f})", lambda: count)
    else:
        report(args, lambda: str(found), found.to_dict)
