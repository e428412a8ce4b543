"""`python -m ivrules`."""

import sys

from ivrules.cli import main

if __name__ == "__main__":
    sys.exit(main())
