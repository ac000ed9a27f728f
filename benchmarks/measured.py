"""Run a program, and print its seconds and peak megabytes after its own output.

A child inherits its parent's peak memory, so the parent has to be as small as this one.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}", end="")
sys.exit(status != 0)
