"""`python -m peakbound` is the `peakbound` command."""

import sys

from peakbound.cli.main import main

sys.exit(main())
