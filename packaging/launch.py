"""The bundle's entry point."""

import sys
from multiprocessing import freeze_support

from viewer.cli import main

freeze_support()
sys.exit(main())
