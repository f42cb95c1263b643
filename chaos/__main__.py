"""`python -m chaos`: run storms, and exit 1 if any breaks a promise."""

import argparse
import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace

from chaos.plan import MIN_CLUSTERS, make_plan, short_plan
from chaos.safeguards import SAFEGUARDS
from chaos.seeds import hits_table, run_seed
from chaos.storm import SHORT, Options
from cls_controller.api.errors import SetupError
from clsctl.devstack.install import ensure_tools
from clsctl.devstack.processes import loopback_exemption


def main() -> int:
    arguments = _parser().parse_args()
    os.environ.update(loopback_exemption(os.environ))
    ensure_tools()
    # A small fleet is swept sooner, since much of a storm is spent waiting for sweeps.
    options = SHORT if arguments.short else Options(sweep_seconds=min(20, max(6, arguments.clusters // 10)))
    options = replace(options, without=tuple(arguments.without), push=options.push or arguments.push)
    options = replace(options, patience=arguments.patience or options.patience)
    plans = [short_plan(seed) if arguments.short else make_plan(seed, arguments.clusters) for seed in arguments.seeds]
    # A fresh process for each seed, so that its CPU time and its children are its own.
    with multiprocessing.get_context("spawn").Pool(arguments.jobs, maxtasksperchild=1) as pool:
        results = pool.starmap(run_seed, [(plan, options) for plan in plans], 1)
    passed = sum(not result.violations for result in results)
    print(f"\n{hits_table(results)}\n\n{passed} of {len(results)} seeds passed")
    for name in options.without:
        claim = SAFEGUARDS[name].breaks
        noticed = sum(any(each.claim == claim for each in result.violations) for result in results)
        print(f"Without {name}, the checker should say '{claim}', and did for {noticed} of them")
    return int(passed < len(results))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m chaos", description="Run storms of faults on the local stack.")
    add = parser.add_argument
    add("--seed", "--seeds", dest="seeds", type=_seeds, default=[1], metavar="N|A-B", help="default: 1")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--short", action="store_true", help=f"{MIN_CLUSTERS} clusters, no Guestbooks and no slow faults")
    size.add_argument("--clusters", type=_at_least(MIN_CLUSTERS), default=200, metavar="N", help="default: %(default)s")
    add("--jobs", type=_at_least(1), default=1, metavar="N", help="seeds to run at once; default: %(default)s")
    add("--patience", type=_at_least(1), metavar="SECONDS", help="time to heal")
    add("--push", action="store_true", help="push the events, even if the Pub/Sub emulator is installed")
    add("--without", choices=SAFEGUARDS, nargs="+", default=[], help="remove safeguards, to see the checker fail")
    return parser


def _seeds(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)
    if match and (seeds := range(int(match[1]), int(match[2] or match[1]) + 1)):
        return seeds
    raise argparse.ArgumentTypeError("write a number, or a rising range such as 1-20")


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"write a whole number, {least} or more")
        return int(text)

    return number


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(f"chaos: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
