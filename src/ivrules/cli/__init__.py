"""The command line. Numerical libraries are imported inside each command's `run`, so that help is instant."""

import sys
from collections.abc import Sequence

from ivrules.cli import apply, demo, evaluate, fit, simulate
from ivrules.cli.arguments import Parser, ShowVersion
from ivrules.cli.terminal import checked_output, prepare_streams, tell, warnings_once
from ivrules.errors import IVRulesError
from ivrules.process import exiting_on_signals

COMMANDS = {
    "demo": (demo, "run a simulated programme, and compare the estimates with the truth"),
    "fit": (fit, "learn a rule from a file, and estimate what it gains"),
    "evaluate": (evaluate, "estimate what a saved rule, or a column of decisions, gains on other people"),
    "apply": (apply, "decide about new people with a saved rule"),
    "simulate": (simulate, "test the estimates on simulated designs with known truths"),
}
REFUSED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def build_parser() -> Parser:
    parser = Parser(
        prog="ivrules",
        description="Learn whom to treat or encourage under a budget, from data with an instrument.",
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, about) in COMMANDS.items():
        command = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    prepare_streams()
    try:
        with exiting_on_signals(), checked_output(), warnings_once():
            args = build_parser().parse_args((sys.argv[1:] if arguments is None else arguments) or ["--help"])
            status = args.run(args)
    except IVRulesError as refusal:
        tell(f"Error: {refusal}")
        return REFUSED
    except MemoryError:
        tell("Error: Out of memory. Use fewer rows, covariates, repeats or jobs.")
        return REFUSED
    except KeyboardInterrupt:
        tell("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    return status or 0
