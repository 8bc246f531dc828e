"""Real OpenSSH logins, from tests/recording/ssh_logins.py. Each file's name ends in the version."""

import pytest

from tests.recording.recorded import SSH, messages_of
from wardwatch.protocols.messages import Kind


# With passwords, OpenSSH's client first asks for keyboard-interactive, which these servers refuse as well.
@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("three-wrong-passwords-9.2", [4]),
        ("three-wrong-passwords-10.5", [4]),
        ("four-refused-keys-10.5", [4]),
        ("right-password-at-third-try-9.2", []),
        ("right-key-after-four-refused-10.5", []),
        ("scripted-command-10.5", []),
    ],
)
def test_only_a_connection_that_never_gets_in_has_failed(name, refused):
    assert messages_of(SSH / f"{name}.pcap.gz", Kind.LOGIN_FAILED)["value"].to_list() == refused
