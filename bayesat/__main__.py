"""`python -m bayesat` is the `bayesat` command."""

import sys

from bayesat.cli import main

if __name__ == "__main__":
    sys.exit(main())
