"""On two real worker processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from types import GeneratorType

import dask.config
import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

from tests.cluster.captures import MARKER, eventful_minutes, write_files
from wardwatch.cli.app import app
from wardwatch.cluster import connect, connection, feeds, workers
from wardwatch.cluster.addresses import require_tls
from wardwatch.errors import InputError
from wardwatch.learning.comparison import compare
from wardwatch.learning.dataset import Choices, make_dataset
from wardwatch.learning.ensembles.edl_ids import EDLIDS
from wardwatch.learning.ensembles.stack_ids import StackIDS
from wardwatch.learning.hawks.classifier import HawkClassifier
from wardwatch.learning.methods import make_estimator
from wardwatch.learning.parallel import CLUSTER_MAP, spread
from wardwatch.learning.training import Recipe
from wardwatch.papers.bench import Bench
from wardwatch.papers.sources import WUSTL_EHMS, Rows
from wardwatch.papers.tables import Line, Tables
from wardwatch.papers.trials import Trial
from wardwatch.pipeline import scan
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.scanning import scan_site

MATRIX = np.random.default_rng(0).random((300, 6))
CODES = (MATRIX[:, 2] + MATRIX[:, 4] / 2 > 0.8).astype(int)


@pytest.fixture(scope="module")
def running():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(connection, "CORES", 2)
        with connect("local") as cluster:
            CLUSTER_MAP.set(None)  # so that a test can also work without it
            yield cluster


@pytest.fixture
def cluster(running):
    running.client.wait_for_workers(2, timeout=120)
    return running


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("captures"), eventful_minutes(), 12)


def alone_and_on(cluster, work):
    """What the work gives without the cluster and with it, which must be given some of it."""
    alone, jobs = work(), []
    token = CLUSTER_MAP.set(lambda job, items: jobs.append(job) or cluster.map(job, items))
    try:
        return alone, work()
    finally:
        CLUSTER_MAP.reset(token)
        assert jobs


def test_a_scan_is_as_on_one_machine_and_both_workers_read(cluster, captures):
    def tasks_done():
        return np.array(
            list(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        )

    before, expected = tasks_done(), scan(captures, peers=True)
    assert scan(cluster.source(captures), peers=True) == expected
    assert {"scan", "brute-force", "tunnel", "tampering"} <= {one.kind for one in expected.incidents}
    assert (tasks_done() - before >= 4).all()


def test_a_site_learns_and_scans_the_same(cluster, captures, tmp_path):
    results = []
    for name, source in (("alone", lambda inputs: inputs), ("cluster", cluster.source)):
        site = Site(tmp_path / name)
        results.append((learn(site, source(captures), method="none"), scan_site(site, source(captures))))
    assert results[0] == results[1]


def test_a_scan_survives_the_worker_that_is_killed_in_mid_leg(cluster, captures):
    def pid_if_running():
        return os.getpid() * any(isinstance(kept, GeneratorType) for kept, _ in feeds._KEPT.values())

    steps, killed = [], []

    def kill_once(done, total):
        steps.append(done)
        if not killed and done > total / 2 and steps[-2] == done:
            killed.extend(filter(None, cluster.client.run(pid_if_running).values()))
            os.kill(*killed, signal.SIGKILL)

    assert scan(cluster.source(captures, kill_once), batch_rows=100) == scan(captures, batch_rows=100)
    assert len(killed) == 1


def tapped(cluster):
    """Tells whether a worker has sent these bytes from now on."""

    def tap(dask_worker):
        from distributed.comm import tcp

        dask_worker.sent, untapped = [], tcp.to_frames

        async def to_frames(*arguments, **options):
            frames = await untapped(*arguments, **options)
            dask_worker.sent.append(b"".join(frames))
            return frames

        tcp.to_frames = to_frames

    def has_sent(text):
        return any(
            cluster.client.run(lambda dask_worker: any(text in one for one in dask_worker.sent)).values()
        )

    cluster.client.run(tap)
    return has_sent


def test_a_worker_sends_no_payload(cluster, captures):
    has_sent = tapped(cluster)
    scan(cluster.source(captures))
    assert has_sent(b"updates.example")  # a name that was looked up, which detectors may see
    assert not has_sent(MARKER)


def test_logs_give_the_same_and_their_payloads_stay(cluster, tmp_path, monkeypatch):
    def flow(port):
        time = f"2024-01-01T00:00:{port // 20:02}.{port:06}+0000"
        ends = {"src_ip": "10.0.0.66", "src_port": 40000, "dest_ip": "10.0.0.20", "dest_port": port}
        counts = {"pkts_toserver": 1, "pkts_toclient": 0, "bytes_toserver": 60, "bytes_toclient": 0}
        return {
            **{"timestamp": time, "event_type": "flow", "proto": "TCP", **ends},
            "flow": {**counts, "start": time, "end": time},
            "tcp": {"tcp_flags_ts": "02", "tcp_flags_tc": "00", "syn": True},
        }

    monkeypatch.chdir(tmp_path)
    for number in range(6):
        rows = [flow(port) for port in range(1 + 100 * number, 101 + 100 * number)]
        alert = {"signature_id": 1, "signature": "A rule with a long name", "severity": 1}
        rows += [{**rows[0], "event_type": "alert", "alert": alert, "payload_printable": MARKER.decode() * 9}]
        rows += [{**rows[0], "src_ip": "unreadable"}]
        (tmp_path / f"eve-{number}.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    has_sent, expected = tapped(cluster), scan(".")
    assert scan(cluster.source(".")) == expected
    assert "scan" in {one.kind for one in expected.incidents}
    assert expected.summary.warnings
    assert has_sent(b"A rule with a long name")
    assert not has_sent(MARKER)


def test_a_warning_names_a_file_as_it_was_given(cluster, captures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.pcap").write_bytes((captures / "000.pcap").read_bytes()[:-3])
    assert scan(cluster.source("cut.pcap")).summary == scan("cut.pcap").summary


def test_a_path_that_a_worker_cannot_see_is_named(cluster, captures):
    with (captures / "000.pcap").open("rb") as file:
        only_here = captures.parent / "only-here.pcap"
        only_here.symlink_to(f"/proc/self/fd/{os.dup2(file.fileno(), 900)}")
        with pytest.raises(InputError, match=r"worker tls://127.0.0.1:\d+ cannot read .*only-here.pcap"):
            cluster.source(only_here)
        os.close(900)


def test_standard_input_is_refused(cluster):
    with pytest.raises(InputError, match="by their paths, and '-' is no file"):
        cluster.source("-")


def test_another_version_on_a_worker_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(workers, "version", lambda name: "0.0.1")
    workers.release.cache_clear()
    try:
        with pytest.raises(InputError, match=r"runs Wardwatch .*, and this is 0\.0\.1"):
            connection.Cluster(cluster.client)
    finally:
        workers.release.cache_clear()


def test_local_listens_on_loopback_with_tls_and_serves_no_page(cluster):
    def listening(node):
        return (
            node.listen_address.rsplit(":", 1)[0],
            node.http_server.address,
            node.http_application.wildcard_router.rules,
        )

    found = [listening(cluster.client.cluster.scheduler)]
    found += cluster.client.run(lambda dask_worker: listening(dask_worker)).values()
    assert found == [("tls://127.0.0.1", "127.0.0.1", [])] * 3


def test_spread_jobs_run_on_workers_and_keep_their_order(cluster):
    _, results = alone_and_on(cluster, lambda: spread(lambda item: (item, os.getpid()), range(40)))
    assert [item for item, _ in results] == list(range(40))
    assert os.getpid() not in {pid for _, pid in results}


@pytest.mark.parametrize(
    "make",
    [
        lambda: HawkClassifier(DecisionTreeClassifier(random_state=0), evaluations=20),
        lambda: StackIDS(n_estimators=3),
        lambda: EDLIDS(units=4, epochs=1),
        lambda: make_estimator("default"),
    ],
    ids=["hawks", "stack", "networks", "default"],
)
def test_training_gives_the_same_model(cluster, make):
    alone, clustered = alone_and_on(cluster, lambda: make().fit(MATRIX, CODES).predict_proba(MATRIX))
    np.testing.assert_array_equal(alone, clustered)


def test_a_comparison_gives_the_same_figures(cluster):
    dataset = make_dataset(pl.DataFrame(MATRIX).with_columns(label=CODES), Choices())
    recipes = [
        Recipe("lightgbm", settings={"n_estimators": 3}),
        Recipe("stack-ids", settings={"n_estimators": 3}),
    ]

    def figures():
        results = compare(dataset, recipes, folds=2)
        return {name: [(run["fold"], run["roc_auc"]) for run in one["runs"]] for name, one in results.items()}

    alone, clustered = alone_and_on(cluster, figures)
    assert alone == clustered


def test_a_papers_table_is_the_same(cluster, tmp_path_factory):
    frame = pl.DataFrame(MATRIX)
    rows = Rows(WUSTL_EHMS, frame, CODES, ["normal", "spoofing"], frame.columns[1:], 300, in_time_order=True)
    line = Line("trees", Trial("lightgbm", {"n_estimators": 3}))

    def table():
        started = []
        bench = Bench(tmp_path_factory.mktemp("trials"), False, started.append)
        return Tables(bench, rows).compared("trees", ["accuracy"], [line]), started, list(bench.records)

    alone, clustered = alone_and_on(cluster, table)
    assert alone == clustered


def test_the_command_line_reaches_a_scheduler_over_tls(cluster, captures, tmp_path):
    keys = cluster.client.security.get_tls_config_for_role("client")
    for name in ("ca_file", "cert", "key"):
        (tmp_path / name).write_text(keys[name])
    tls = {"ca-file": "ca_file", "client.cert": "cert", "client.key": "key"}
    command = ["scan", str(captures), "--format", "json"]
    with dask.config.set({f"distributed.comm.tls.{key}": str(tmp_path / name) for key, name in tls.items()}):
        clustered = CliRunner().invoke(app, [*command, "--cluster", cluster.client.scheduler.address])
    assert json.loads(clustered.stdout) == json.loads(CliRunner().invoke(app, command).stdout)


@pytest.mark.parametrize(
    "address", ["192.0.2.1:8786", "tcp://scheduler.example:8786", "ws://[2001:db8::1]:8786"]
)
def test_an_address_off_loopback_needs_tls(address):
    with pytest.raises(InputError, match="needs TLS"):
        require_tls(address, "scheduler")


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"), connect(address):
            pass
        with pytest.raises(InputError, match="needs certificates"), connect(f"tls://{address}"):
            pass


def test_without_the_option_dask_is_not_imported(captures):
    script = (
        "import sys; from wardwatch.cli.app import app; import wardwatch.learning.hawks.search;"
        f"app(['scan', '{captures}'], standalone_mode=False); sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
