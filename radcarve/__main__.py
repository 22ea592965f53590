import sys

from radcarve.cli import main

sys.exit(main())
