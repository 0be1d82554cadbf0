"""`python -m jointgap`, and what the QGIS plugin launches."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
