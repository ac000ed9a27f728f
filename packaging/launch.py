"""The bundle's entry point."""

import sys
from multiprocessing import freeze_support

from viewer.cli.main import main

freeze_support()
sys.exit(main())
