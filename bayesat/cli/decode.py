"""Check what an external solver printed for an exported problem, and print the answer."""

import math
import sys
from argparse import ArgumentParser, Namespace

import bayesat
from bayesat.cli.output import add_output, check_output, report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("problem", metavar="FILE", help="what bayesat export wrote")
    parser.add_argument(
        "answer", metavar="OUTPUT", help="the solver's output or solution file; - is standard input"
    )
    add_output(parser)


def run(args: Namespace) -> None:
    from bayesat.exchange.key import any_file
    from bayesat.results import Weight

    check_output(args)
    with any_file(args.answer) as file:
        output = sys.stdin.buffer.read() if args.answer == "-" else file.read_bytes()
    found = bayesat.decode(args.problem, output)
    if isinstance(found, Weight):
        # As `bayesat probability` writes it: an underflow must not pass for a zero.
        lost, text = found.log > -math.inf and found < sys.float_info.min, f"{found:.10g}"
        count = {"value": None if lost else found, "log": found.log, "text": text}
        report(args, lambda: f"count = {text}\nln count = {found.log:.10g}", lambda: count)
    else:
        report(args, lambda: str(found), found.to_dict)
