"""Installs Wardwatch as users do, outside the checkout, and runs the demo. It takes minutes, so it is not in `make test`.

    python -m tests.install.check PYTHON...

For each Python: from a built wheel, and from the checkout's git URL as a user who can write neither to the package
nor to a home folder. Both install what is committed.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
KINDS_IN_THE_DEMO = {
    "scan",
    "flood",
    "spoofing",
    "brute-force",
    "tunnel",
    "beacon",
    "stepping-stone",
    "tampering",
}
# Without this capability, root heeds permissions as any user does.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def run(*command, cwd, status=0, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA"))
    }
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(
            f"{shlex.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr[-3000:]}"
        )
    return done


def check_demo(*program, folder, home):
    places = {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_CONFIG_HOME": str(home / ".config"),
    }
    done = run(*program, "demo", "--format", "json", cwd=folder, **places)
    kinds = {incident["kind"] for incident in json.loads(done.stdout)["incidents"]}
    if KINDS_IN_THE_DEMO - kinds or "Warning" in done.stderr:
        sys.exit(f"The demo missed {sorted(KINDS_IN_THE_DEMO - kinds)}, and said:\n{done.stderr}")


def check_extra(python, program, folder):
    message = run(program, "demo", "--serve", cwd=folder, status=2).stderr
    run(*shlex.split(message.partition("run: ")[2]), cwd=folder)
    run(python, "-c", "import wardwatch.console.app", cwd=folder)


def check(interpreter, wheel, url, folder):
    venv = folder / "venv"
    python, program = venv / "bin/python", venv / "bin/wardwatch"
    run(interpreter, "-m", "venv", venv, cwd=folder)
    version = run(python, "--version", cwd=folder).stdout.strip()

    run(python, "-m", "pip", "install", "--no-compile", wheel, cwd=folder)
    check_demo(program, folder=folder, home=folder)
    print(f"{version}, from the wheel: the demo runs.", flush=True)

    run(python, "-m", "pip", "uninstall", "--yes", "wardwatch", cwd=folder)
    run(python, "-m", "pip", "install", url, cwd=folder)
    run("chmod", "-R", "a-w", venv, cwd=folder)
    run(*UNPRIVILEGED, "touch", venv / "written", cwd=folder, status=1)
    check_demo(*UNPRIVILEGED, program, folder=venv, home=venv)
    run("chmod", "-R", "u+w", venv, cwd=folder)
    print(
        f"{version}, from the git URL, with nowhere to write but a temporary folder: the demo runs.",
        flush=True,
    )

    check_extra(python, program, folder)
    print(f"{version}: a missing extra names a command, and that command installs it.", flush=True)


def main(interpreters):
    url = f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).stdout.strip()}"
    with tempfile.TemporaryDirectory() as built:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", url, cwd=built)
        (wheel,) = Path(built).glob("*.whl")
        for interpreter in interpreters:
            with tempfile.TemporaryDirectory() as folder:
                check(interpreter, wheel, url, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
