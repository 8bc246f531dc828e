import pytest

from tests import oracles
from tests.outputs.examples import alert, send
from tests.outputs.schemas import valid_cef


def ids_in(path):
    return [valid_cef(line)[1]["externalId"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("way", ["nocreate", "create", "copytruncate"])
def test_the_file_is_private_and_survives_logrotate(tmp_path, way):
    path, rules = tmp_path / "alerts.log", tmp_path / "rules"
    rules.write_text(f"{path} {{\nrotate 1\n{way}\n}}\n")
    rules.chmod(0o600)
    send(tmp_path, [alert(1)], file=path.name)
    oracles.run("logrotate", "--force", "--state", tmp_path / "state", rules)
    send(tmp_path, [alert(2)], file=path.name)
    assert (ids_in(tmp_path / "alerts.log.1"), ids_in(path)) == ([alert(1).id], [alert(2).id])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_line_that_was_cut_short_does_not_spoil_the_next(tmp_path):
    path = tmp_path / "alerts.log"
    path.write_text("CEF:0|Ward")
    send(tmp_path, [alert()], file=path)
    cut, whole = path.read_text().splitlines()
    assert (cut, valid_cef(whole)[1]["externalId"]) == ("CEF:0|Ward", alert().id)
