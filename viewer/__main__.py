"""`python -m viewer` is the same as `consilium`."""

import sys

from viewer.cli.main import main

sys.exit(main())
