import pytest

from wardwatch.errors import InputError
from wardwatch.settings import load_settings


def output_of(folder, lines):
    (folder / "site.toml").write_text(f'[[outputs]]\nformat = "CEF"\n{lines}')
    return load_settings(folder / "site.toml").outputs[0]


@pytest.mark.parametrize(
    ("lines", "address"),
    [
        ('url = " TLS://Siem.Example "', ("siem.example", 6514)),
        ('url = "udp://[::1]"', ("::1", 514)),
        ('url = "http://localhost:8080/a"', ("localhost", 8080)),
        ('url = "tcp://siem.example:601"\nallow_clear_text = true', ("siem.example", 601)),
    ],
)
def test_a_url_gives_its_host_and_port(tmp_path, lines, address):
    assert output_of(tmp_path, lines).host_and_port == address


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "either a file or a url"),
        ('url = "siem.example:514"', "a url is"),
        ('url = "https://siem.example:s3cr3t/"', "a url is"),
        ('url = "https://siem.example/s3cr3t\\r\\nX: 1"', "a url is"),
        ('url = "https://ann:s3cr3t@siem.example/"', "user or password"),
        ('url = "http://siem.example/s3cr3t"', "clear text"),
        ('url = "udp://127.0.0.1.example"', "clear text"),
        ('url = "tcp://127.0.0.1"\nca_file = "ca.pem"', "ca_file is only for a url with tls or https"),
        ('url = "https://siem.example"\nsecret = "s3cr3t"', "no such setting"),
        ('file = "a\\u0000b"', "NUL"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(tmp_path, lines, cause):
    with pytest.raises(InputError, match=f"outputs.1.*{cause}") as raised:
        output_of(tmp_path, lines)
    assert "s3cr3t" not in str(raised.value)
