"""`python -m monai_app -i IN -o OUT [-m DIR]`."""

import sys

from radcarve.util.program import stop_on_blocked_signals

if __name__ == "__main__":
    with stop_on_blocked_signals() as stop:
        from monai_app.command import main

        code = main(sys.argv, stop)
    sys.exit(code)
