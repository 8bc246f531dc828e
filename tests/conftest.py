import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.stores import any_site, postgresql, store_settings  # noqa: F401

# Numba reads this on import; commands that the tests start inherit it.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# The tests' networks are tiny, so they take longer to compile than to train.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public captures and tables that lies beside the checkout."""
    if not SHARED_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the public data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def wardwatch():
    """Runs the program as a user would, and returns the finished process."""

    def run(*arguments, stdin=None):
        command = [sys.executable, "-m", "wardwatch", *map(str, arguments)]
        return subprocess.run(command, stdin=stdin or subprocess.DEVNULL, capture_output=True, text=True)

    return run
