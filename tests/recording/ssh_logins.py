"""Records real OpenSSH logins that fail and that succeed, each in a capture named for what happened.

sudo python3 -m tests.recording.ssh_logins FOLDER [--openssh PREFIX]
"""

import argparse
import tempfile
from pathlib import Path
from random import Random

from tests.recording.namespaces import Network
from tests.recording.openssh import HOME, PASSWORD, OpenSsh, Typist

_BY_PASSWORD = ("-oPubkeyAuthentication=no",)
_UNKNOWN_KEYS = tuple(f"-i{HOME}/unknown{number}" for number in range(4))
_WRONG = "not-the-password"
# The client's options, and the passwords that are typed.
LOGINS = {
    "three-wrong-passwords": (_BY_PASSWORD, [_WRONG] * 3),
    "one-wrong-password": ((*_BY_PASSWORD, "-oNumberOfPasswordPrompts=1"), [_WRONG]),
    "four-refused-keys": ((*_UNKNOWN_KEYS, "-oBatchMode=yes"), []),
    "right-password-at-third-try": (_BY_PASSWORD, [_WRONG, _WRONG, PASSWORD]),
    "right-key-after-four-refused": ((*_UNKNOWN_KEYS, f"-i{HOME}/.ssh/id_ed25519"), []),
    "scripted-command": ((), []),
}
_CIPHERS = {
    "chacha20": "Ciphers chacha20-poly1305@openssh.com",
    "gcm": "Ciphers aes256-gcm@openssh.com",
    "ctr": "Ciphers aes128-ctr\nMACs hmac-sha2-256",
}


def record(programs: Path, cipher: str, name: str, path: Path) -> None:
    options, passwords = LOGINS[name]
    with tempfile.TemporaryDirectory() as scratch, Network() as network:
        openssh = OpenSsh(programs, Path(scratch), _CIPHERS[cipher])
        for key in _UNKNOWN_KEYS:
            openssh.new_key(Path(key).name)
        client, server = network.host(), network.host()
        network.link(client, server, lambda: 0.001)
        openssh.furnish(client)
        openssh.serve(server, 22)
        network.capture(client, path)
        typist = Typist(openssh.client(client, *options, server.address, "uname -s"), Random(0), pace=0.03)
        for password in passwords:
            typist.wait_for(b"password: ")
            typist.type(password, mistakes=0)
        typist.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--openssh", type=Path, default=Path("/usr"), help="the folder above bin/ssh")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for cipher in _CIPHERS:
        for name in LOGINS:
            record(options.openssh, cipher, name, options.folder / f"{name}.{cipher}.pcap")


if __name__ == "__main__":
    main()
