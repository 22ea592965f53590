"""`python -m monai_app.node serve CONFIG`: the node as the MAP runs it, where no `radcarve` command is installed."""

import argparse
import os
import sys
from pathlib import Path

from radcarve.bundle.packaged import bundle_in
from radcarve.cli import main
from radcarve.node.command import register

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="radcarve")
    models = os.environ.get("HOLOSCAN_MODEL_PATH")
    register(parser.add_subparsers(required=True), bundle_in(Path(models)) if models else None)
    sys.exit(main(parser=parser))
