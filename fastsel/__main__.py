"""`python -m fastsel`."""

import sys

from fastsel.cli import main

if __name__ == "__main__":
    sys.exit(main())
