import os
from threading import Event, Thread, Timer

import pytest

from tests.stores import site_at
from wardwatch.errors import InputError
from wardwatch.files import replacing
from wardwatch.site.backup import back_up
from wardwatch.site.folder import Site
from wardwatch.store import accounts
from wardwatch.store.audit import load_events, record_event


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture(autouse=True)
def open_umask():
    earlier = os.umask(0)
    yield
    os.umask(earlier)


def open_to_others(folder):
    return [path.name for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


def test_a_copy_made_during_writes_holds_whole_transactions(site, tmp_path):
    started, stop = Event(), Event()

    def write():
        while not stop.is_set():
            with site.store.writing() as connection:
                for _ in range(7):
                    record_event(connection, "one of seven", detail="x" * 3000)
            started.set()

    # With a reader open, what is written stays in the write-ahead log, which a plain copy would miss.
    with site.store.reading() as reader:
        load_events(reader)
        (writer := Thread(target=write)).start()
        started.wait(60)
        Timer(0.5, stop.set).start()
        back_up(site, tmp_path / "copy")
        writer.join()
        assert open_to_others(site.folder) == []
    assert open_to_others(tmp_path / "copy") == []
    with Site(tmp_path / "copy", create=False).store.reading() as connection:
        count = len(load_events(connection))
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    assert count > 0 and count % 7 == 0


def test_a_hidden_file_is_copied_unless_it_is_still_being_written(site, tmp_path):
    (site.folder / ".token").write_text("a webhook's secret")
    with replacing(site.learned_path, private=True):
        back_up(site, tmp_path / "copy")
    assert [path.name for path in (tmp_path / "copy").glob(".*")] == [".token"]


def test_a_copy_has_the_site_s_files_and_tokens_but_no_sessions(site, tmp_path):
    site.learned_path.write_bytes(b"a baseline")
    with site.store.writing() as connection:
        accounts.add_account(connection, "one", "viewer", "a hash")
        for kind in accounts.Kind:
            accounts.issue(connection, kind, "one", 60)
    back_up(site, tmp_path / "backups" / "monday")
    copied = {path.name for path in (tmp_path / "backups" / "monday").iterdir()}
    assert copied == {"site.toml", "store.db", site.learned_path.name}
    copy = Site(tmp_path / "backups" / "monday", create=False)
    assert copy.learned_path.read_bytes() == b"a baseline"
    with copy.store.reading() as connection:
        assert [one.kind for one in accounts.load_credentials(connection)] == ["token"]
    assert [path.name for path in (tmp_path / "backups").iterdir()] == ["monday"]


@pytest.mark.parametrize(("target", "cause"), [("site", "in use"), ("site/copy", "inside the site")])
def test_a_backup_replaces_nothing(site, tmp_path, target, cause):
    with pytest.raises(InputError, match=cause):
        back_up(site, tmp_path / target)


def test_a_backup_does_not_leave_out_postgresql_unasked(tmp_path, postgresql):
    site = site_at(tmp_path / "site", url=postgresql.emptied())
    with pytest.raises(InputError, match="pg_dump"):
        back_up(site, tmp_path / "copy")
    back_up(site, tmp_path / "copy", without_store=True)
    assert [path.name for path in (tmp_path / "copy").iterdir()] == ["site.toml"]


def test_a_folder_made_by_hand_is_closed(tmp_path):
    (folder := tmp_path / "made").mkdir()
    (folder / "site.toml").touch()
    (folder / "store.db").touch()
    with Site(folder).store.writing() as connection:
        record_event(connection, "anything")
        assert (folder / "store.db-wal").exists()
        assert open_to_others(folder) == []


def test_a_folder_that_holds_other_things_keeps_its_mode(tmp_path):
    (folder := tmp_path / "home").mkdir()
    (folder / "site.toml").touch()
    (folder / "notes.txt").touch()
    Site(folder)
    assert open_to_others(folder) == ["home", "notes.txt"]
