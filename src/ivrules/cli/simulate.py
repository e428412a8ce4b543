"""`ivrules simulate`: coverage, bias and power where the truth is known."""

import argparse
import io
import json
import runpy
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import ivrules
from ivrules.cli import arguments
from ivrules.cli.folder import check_writable, folder_path
from ivrules.cli.study import COUNTS
from ivrules.cli.terminal import progress_bar, tell
from ivrules.errors import IVRulesError

if TYPE_CHECKING:
    from ivrules.simulation.design import Design
    from ivrules.simulation.summary import Simulation

TABLE, PICTURE = "simulation.csv", "simulation.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "design",
        nargs="?",
        metavar="DESIGN",
        help="a name, or your own as FILE.py:NAME; leave out to list them",
    )
    add("--n", type=int, nargs="+", default=[1000], help="the sizes of sample (default: 1000)")
    add("--replicates", type=int, default=200, help="samples of each size (default: 200)")
    budgets: dict[str, Any] = {"type": arguments.budget, "nargs": "+", "default": [], "metavar": "BUDGET"}
    add("--treat", **budgets, help="treatment rules to try (default: the design's own rules)")
    add("--encourage", **budgets, help="encouragement rules to try")
    add("--counts", choices=COUNTS, help="with --encourage: whom the budget pays for")
    add("--max-depth", type=int, metavar="DEPTH", help="with --treat or --encourage: make the rules trees")
    add(
        "--versus",
        type=arguments.names,
        default=["random", "nobody", "current"],
        metavar="A,B",
        help="the references",
    )
    add("--no-instrument", action="store_true", help="analyse as if nothing unmeasured confounded")
    add("--repeats", type=arguments.count_or_auto, default="auto", help="splits in each fit (default: auto)")
    add("--level", type=arguments.level, default=0.95, help="of the intervals (default: 0.95)")
    add("--estimator", choices=("tmle", "one_step"), default="tmle")
    add("--seed", type=int, default=0)
    add("--n-jobs", type=int, metavar="CORES", help="local cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    add(
        "--out",
        type=folder_path,
        default="ivrules-simulation",
        metavar="DIR",
        help="for the table, the plot, and what a stopped run resumes from (default: %(default)s)",
    )
    add("--json", action="store_true", help="print JSON in place of the tables")


def run(args: argparse.Namespace) -> None:
    if args.design is None:
        from ivrules.simulation.designs import DESIGNS

        print("\n".join(f"{name:22}{design.about}" for name, design in DESIGNS.items()))
        return
    rules = _rules(args)
    confounded: dict[str, Any] = {"instrument": None} if args.no_instrument else {}
    check_writable(args.out, (TABLE, PICTURE))
    with progress_bar("Simulating") as progress:
        result = ivrules.simulate(
            _design(args.design),
            args.n,
            args.replicates,
            rules=rules or None,
            checkpoint=args.out,
            progress=progress,
            **{
                name: getattr(args, name)
                for name in ("versus", "level", "estimator", "seed", "n_jobs", "scheduler", "repeats")
            },
            **confounded,
        )
    _write(result, args)
    print(json.dumps(result.to_dict(), indent=2) if args.json else result)


def _rules(args: argparse.Namespace) -> list[dict[str, Any]]:
    if args.counts and not args.encourage:
        raise IVRulesError("--counts applies to encouragement rules. Give --encourage BUDGET with it.")
    if args.max_depth is not None and not (args.treat or args.encourage):
        raise IVRulesError(
            "--max-depth applies to the rules that you name. Give --treat or --encourage with it."
        )
    tree = {} if args.max_depth is None else {"max_depth": args.max_depth}
    counts = {"counts": args.counts} if args.counts else {}
    return [{"treat": b} | tree for b in args.treat] + [
        {"encourage": b} | counts | tree for b in args.encourage
    ]


def _design(text: str) -> "str | Design":
    path, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise IVRulesError(f"Say which design in {text} to run, as {text}:NAME.")
    if not path:
        return text
    try:
        design = runpy.run_path(path).get(name)
    except Exception as error:
        raise IVRulesError(
            f"Could not run {path}: {error!r}. Give a Python file that defines your design."
        ) from error
    if not isinstance(design, ivrules.Design):
        raise IVRulesError(
            f"{path} defines no ivrules.Design named '{name}'. Check the name after the colon."
        )
    return design


def _write(result: "Simulation", args: argparse.Namespace) -> None:
    from ivrules.tables.output import atomic_path

    picture = io.BytesIO()
    result.plot().savefig(picture, format="png", dpi=110)
    files = {TABLE: result.to_frame().fill_nan(None).write_csv().encode(), PICTURE: picture.getvalue()}
    with ExitStack() as pending:
        for name, content in files.items():
            pending.enter_context(atomic_path(args.out / name)).write_bytes(content)
    tell(f"Wrote {' and '.join(files)} in {args.out}.")
