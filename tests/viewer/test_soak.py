import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_short_soak_ends_without_errors_stale_results_or_more_threads():
    command = [sys.executable, "-m", "tests.viewer.soak", "100"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=400)
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert (result["errors"], result["opinions checked"] > 0) == ([], True)
    assert result["threads"][-1] <= result["threads"][1] + 2
