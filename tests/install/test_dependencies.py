import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Each is a documented part of a declared package.
BROUGHT_ALONG = {"anyio", "distributed", "llvmlite", "markupsafe", "starlette"}


def test_every_import_is_of_a_declared_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (project["optional-dependencies"][extra] for extra in ("cluster", "console", "postgres"))
    declared = {
        re.match(r"[\w-]+", line)[0] for lines in (project["dependencies"], *extras) for line in lines
    }
    imported = set()
    for path in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
                )
                imported |= {name.partition(".")[0] for name in names}
    owners = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"wardwatch"} - BROUGHT_ALONG
    assert {
        name for name in outside if declared.isdisjoint(one.lower().replace("_", "-") for one in owners[name])
    } == set()
