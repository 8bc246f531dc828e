"""Real OpenSSH on recording hosts, and a person at its terminal. The account exists only on those hosts."""

import os
import pty
import select
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from tests.recording.namespaces import Host

USER, PASSWORD, HOME = "service", "made-up-Passw0rd", "/run/home"
PROMPT = b"$ "
_USER_ID = 2000
_AS_USER = ("setpriv", f"--reuid={_USER_ID}", f"--regid={_USER_ID}", "--clear-groups")
_ENVIRONMENT = ("env", "-i", f"HOME={HOME}", "TERM=xterm", "PATH=/usr/bin:/bin")
_PATIENCE_SECONDS = 90

# Runs in a host's own mount namespace, with the folder of prepared files as $0.
_FURNISH = f"""
mount -t tmpfs -o mode=755 none /run; mount -t tmpfs -o mode=755 none /var
mkdir /run/sshd /var/log /var/empty
cp -r "$0" {HOME}; chown -R {_USER_ID} {HOME}; touch /var/log/lastlog
mount --bind "$0/passwd" /etc/passwd; mount --bind "$0/shadow" /etc/shadow
"""


class OpenSsh:
    """`programs` is the folder above bin/ssh. `folder` takes the keys and settings that all hosts share."""

    def __init__(self, programs: Path, folder: Path, client_settings: str = "", profile: str = "") -> None:
        self._client, self._folder = programs / "bin" / "ssh", folder
        self._server = next(programs.glob("*bin/sshd"))
        (folder / ".ssh").mkdir(parents=True)
        self.new_key("host_key")
        (folder / ".ssh" / "authorized_keys").write_text(self.new_key(".ssh/id_ed25519"))
        hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        files = {
            "passwd": f"root:x:0:0::/:/bin/sh\nsshd:x:99:99::/run/sshd:/bin/false\n"
            f"{USER}:x:{_USER_ID}:{_USER_ID}::{HOME}:/bin/bash\n",
            "shadow": f"{USER}:{hashed}:20000::::::\n",
            ".ssh/config": f"StrictHostKeyChecking accept-new\n{client_settings}\n",
            ".bash_profile": f"PATH={self._client.parent}:$PATH\n. ~/.bashrc\n{profile}\n",
            ".bashrc": "PS1='\\u@\\h:\\w$ '\n",
        }
        for name, content in files.items():
            (folder / name).write_text(content)

    def new_key(self, name: str) -> str:
        path = self._folder / name
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
        return path.with_suffix(".pub").read_text()

    def furnish(self, host: Host) -> None:
        host.run("sh", "-ec", _FURNISH, self._folder)

    def serve(self, host: Host, port: int, *settings: str) -> None:
        self.furnish(host)
        options = [f"-o{setting}" for setting in (*settings, "PidFile=none", "AddressFamily=inet")]
        key = self._folder / "host_key"
        host.start(self._server, "-D", "-f", os.devnull, "-h", key, "-p", port, *options)
        host.wait_for_port(port)

    def client(self, host: Host, *arguments: object) -> list[str]:
        """The command line of `ssh`, run by the account on a furnished host."""
        return host.command(*_AS_USER, *_ENVIRONMENT, "setsid", "-cw", self._client, *arguments)

    def nested_client(self, *arguments: object) -> list[object]:
        return [self._client, *arguments]


class Typist:
    """Runs a command on a terminal and types at it, unevenly, with `pace` seconds between most keys."""

    def __init__(self, command: list[str], random: Random, pace: float) -> None:
        self._random, self._pace, self._screen = random, pace, b""
        self._terminal, line = pty.openpty()
        self._process = subprocess.Popen(command, stdin=line, stdout=line, stderr=line)
        os.close(line)

    def type(self, line: str, mistakes: float = 0.03) -> None:
        self._read_for(self._random.uniform(0.4, 2))
        for key in line:
            slip = self._random.choice("asdfjkl") + "\x7f" if self._random.random() < mistakes else ""
            for pressed in slip + key:
                os.write(self._terminal, pressed.encode())
                self._read_for(max(0.025, self._pace * self._random.lognormvariate(0, 0.5)))
        self._screen = b""
        os.write(self._terminal, b"\r")

    def wait_for(self, *endings: bytes) -> bytes:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._screen.endswith(endings):
            if time.monotonic() > deadline or self._process.poll() is not None:
                raise TimeoutError(f"the terminal shows {self._screen[-300:]!r}")
            self._read_for(0.1)
        return self._screen

    def log_in(self) -> None:
        while not self.wait_for(PROMPT, b"password: ").endswith(PROMPT):
            self.type(PASSWORD, mistakes=0)

    def finish(self) -> None:
        """Wait for the command to end."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            self._read_for(0.2)
        self._read_for(1)
        os.close(self._terminal)

    def _read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with suppress(OSError):  # the command has ended
            while (left := deadline - time.monotonic()) > 0:
                if select.select([self._terminal], [], [], left)[0]:
                    self._screen += os.read(self._terminal, 65536)
        time.sleep(max(0, deadline - time.monotonic()))
