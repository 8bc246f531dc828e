"""Programs that we did not write, to compare with."""

import os
import shutil
import subprocess

import pytest


def run(*command):
    if not shutil.which(command[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {command[0]}")
    return subprocess.run(command, capture_output=True, errors="replace", check=True).stdout
