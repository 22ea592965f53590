"""`python -m monai_app.map`, which `make map` runs."""

import argparse
import sys
from pathlib import Path

from monai_app.map.context import stage
from monai_app.map.engine import ENGINES, build, find_engine
from radcarve import cli


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m monai_app.map", description="Build the MAP's image.")
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model bundle (default: the starter)")
    parser.add_argument("--base", metavar="IMAGE", help="the base image (default: see the Containerfile)")
    parser.add_argument("--tag", help="the image's name (default: radcarve:VERSION)")
    parser.add_argument("--engine", choices=ENGINES, help="default: the first of these that works")
    parser.add_argument("--context", type=Path, default=Path("build/map"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--stage-only", action="store_true", help="fill the context folder, and build nothing")
    parser.add_argument("options", nargs="*", metavar="-- OPTION", help="passed on to the engine's build command")
    parser.set_defaults(run=_build)
    return cli.main(argv, parser)


def _build(args: argparse.Namespace) -> int:
    engine = None if args.stage_only else args.engine or find_engine()
    context = stage(args.context, args.model)
    return build(engine, context, args.tag or f"radcarve:{context.version}", args.base, args.options) if engine else 0


if __name__ == "__main__":
    sys.exit(main())
