import numpy as np
import polars as pl
import pytest

from tests.tables import episodes, traffic
from wardwatch.errors import InputError
from wardwatch.learning.dataset import Choices, make_dataset
from wardwatch.learning.order import RowOrder
from wardwatch.learning.training import Recipe, train
from wardwatch.readers import read_table

FEATURES = ["size", "rate", "ttl", "service"]


def test_leaks_are_found_by_content_whatever_their_names():
    shuffled, attack = np.random.default_rng(0).permutation(600), pl.col("label") != "normal"
    dataset = make_dataset(
        traffic().with_columns(
            a=np.arange(600),
            b=shuffled,
            c=1.7e9 + 60.0 * shuffled,
            d=pl.Series([f"10.0.0.{n % 9}" for n in shuffled]),
            e=pl.Series([f"C{n:x}z" for n in shuffled]),
            f=attack.cast(pl.Int8),
            g=pl.col("label").str.reverse(),
            h=pl.Series([f"2024-01-{n % 28 + 1:02}" for n in shuffled]),
        )
    )
    assert dataset.features == FEATURES
    assert {name: reason.split()[-1] for name, reason in dataset.left_out.items()} == {
        **{"a": "counter", "b": "counter", "c": "clock", "d": "address"},
        **{"e": "identifier", "f": "label", "g": "label", "h": "clock"},
    }


def noise(**columns):
    """600 rows of which every third is an attack, with a `size` that says nothing."""
    size = np.random.default_rng(0).integers(40, 1500, 600)
    return pl.DataFrame({"size": size, "label": [0, 0, 1] * 200}).with_columns(
        pl.Series(name, values) for name, values in columns.items()
    )


def test_copies_of_the_label_of_any_type_are_left_out():
    frame = noise(
        category=[0, 0, 1, 0, 0, 2] * 100,
        attack_id=[0, 0, 17, 0, 0, 40] * 100,
        kind=["web", "video", "dos"] * 200,
        began=[None if n % 3 < 2 else n * 37 % 101 for n in range(600)],
    )
    assert make_dataset(frame).features == ["size"]


def test_a_possible_feature_that_gives_the_label_is_kept_with_a_warning(caplog):
    columns = {
        "proto": ["tcp", "udp", "icmp"] * 200,
        "icmp_type": [None, None, 8, None, None, 13] * 100,
        "level": np.random.default_rng(0).random(600) + [0, 0, 5] * 200,
    }
    assert make_dataset(noise(**columns)).features == ["size", *columns]
    assert [record.args[0] for record in caplog.records] == list(columns)


def test_clocks_are_found_despite_jitter_and_unset_values():
    rng = np.random.default_rng(0)
    stamps = rng.permutation([0, *(1.7e9 + 60 * np.arange(599))])
    dataset = make_dataset(noise(a=np.arange(600) / 2 + 3 * rng.random(600), b=stamps))
    assert dataset.left_out == {"a": "a clock", "b": "a clock"}


def test_names_of_clocks_and_ends_are_told_from_names_of_features():
    rng = np.random.default_rng(0)
    leaks = [
        "frame.time_relative",
        "first_seen",
        "Flow Start",
        "tcp.stream",
        "SrcPt",
        "sp",
        "orig_p",
        "src_ip_int",
    ]
    flags = ["tcp_timestamp", "has_timestamp", "IP"]
    frame = noise(
        **{name: rng.integers(1024, 60_000, 600) for name in leaks},
        **{name: rng.integers(0, 3, 600) for name in flags},
        dur=np.sort(rng.random(600)),
    )
    assert make_dataset(frame, Choices(drop=["size"])).features == [*flags, "dur"]


@pytest.mark.parametrize("blank", [None, "-", "n/a"])
def test_normal_rows_may_have_a_blank_label(blank):
    frame = pl.DataFrame({"size": range(4), "attack_type": [blank, "dos", blank, "?"]})
    dataset = make_dataset(frame, Choices(normal="-"))
    assert (dataset.classes, dataset.codes.tolist()) == (["normal", "dos"], [0, 1, 0])
    assert dataset.labelling.read(frame).to_list() == ["normal", "dos", "normal", None]
    with pytest.raises(InputError, match="--normal - "):
        make_dataset(frame)


def test_the_finer_of_two_label_columns_is_taken():
    frame = pl.DataFrame(
        {"size": range(3), "Attack_label": [0, 1, 1], "Attack_type": ["Normal", "dos", "xss"]}
    )
    dataset = make_dataset(frame)
    assert (dataset.classes, dataset.features) == (["Normal", "dos", "xss"], ["size"])


def test_a_test_table_without_the_normal_class_is_announced(caplog):
    make_dataset(traffic()).labelling.read(pl.DataFrame({"label": ["baseline", "flood"]}))
    assert "'baseline', 'flood' count as attacks; if one is normal, name it with --normal" in caplog.text


def test_a_time_of_day_counts_on_past_midnight_in_any_batches():
    frame = pl.DataFrame({"at": ["23:59:50", "00:00:10", "23:59:55", "n/a", "17:00:00", "08:00:00"]})
    times = RowOrder("at").times(frame)
    assert (times - times[0]).tolist() == [0, 20, 5, 5, 17 * 3600 + 10, 32 * 3600 + 10]
    for cut in range(1, 6):
        assert RowOrder("at").times(frame[cut:], times[cut - 1]).tolist() == times[cut:].tolist()


def test_shuffled_times_of_day_are_one_day():
    minutes = np.random.default_rng(0).permutation(600)
    frame = pl.DataFrame({"at": [f"{minute // 60}:{minute % 60:02}" for minute in minutes]})
    assert minutes[RowOrder("at").sort(frame)].tolist() == list(range(600))


@pytest.mark.parametrize(("rate", "warned"), [(0.001, True), (0.05, False)])
def test_a_false_alarm_rate_too_small_to_measure_is_announced(caplog, rate, warned):
    train(make_dataset(noise()), Recipe("lightgbm", settings={"n_estimators": 2}, false_alarm_rate=rate))
    assert ("on 80 held-out normal rows; the smallest that can is 0.012" in caplog.text) == warned


def test_keep_and_drop_overrule():
    dataset = make_dataset(traffic().with_row_index("id"), Choices(keep=["ID"], drop=["ttl"]))
    assert dataset.features == ["id", "size", "rate", "service"]


def test_labels_are_spelled_one_way_and_unlabelled_rows_are_left_out():
    frame = pl.DataFrame(
        {"size": range(7), "Class": ["BENIGN", "BENIGN", "Benign.", "DoS", "DoS", "dos", None]}
    )
    dataset = make_dataset(frame)
    assert (dataset.classes, dataset.codes.tolist()) == (["BENIGN", "DoS"], [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("frame", "choices", "cause"),
    [
        (traffic().drop("label"), Choices(), "--label"),
        (traffic(), Choices(label="kind"), "no label column 'kind'"),
        (traffic(kinds=["flood", "scan"]), Choices(), "'flood', 'scan' is normal; name it with --normal"),
        (traffic(), Choices(normal="quiet"), "no row has the label 'quiet'"),
        (traffic(), Choices(drop=["sise"]), "no column 'sise'"),
        (traffic(), Choices(drop=FEATURES), "no column is left"),
        (traffic().with_columns(port=pl.col("label")), Choices(group=["port"]), "gives the label away"),
    ],
)
def test_unclear_tables_are_refused_by_cause(frame, choices, cause):
    with pytest.raises(InputError, match=cause):
        make_dataset(frame, choices)


def test_a_clock_orders_the_rows_but_a_counter_does_not():
    dataset = make_dataset(episodes().sample(fraction=1, shuffle=True, seed=0))
    assert dataset.order == RowOrder("timestamp", ("src_ip",), ("src_ip",))
    assert dataset.frame.equals(episodes())
    assert make_dataset(traffic().sort("label").with_row_index("id")).order is None


def test_an_address_that_gives_the_label_away_does_not_group_rows():
    frame = episodes().with_columns(
        src_ip=pl.col("label").replace({"normal": "10.0.0.1", "spoofing": "10.0.0.9"})
    )
    assert make_dataset(frame).order == RowOrder("timestamp")


def test_the_public_tables_lose_their_leaks(shared_data):
    medical = make_dataset(read_table(shared_data / "tables/wustl-ehms-2020"))
    assert set(medical.left_out) == {
        "SrcAddr",
        "DstAddr",
        "SrcMac",
        "DstMac",
        "Sport",
        "Dport",
        "Packet_num",
        "Label",
    }
    network = make_dataset(read_table(shared_data / "tables/nsl-kdd/KDDTest+.txt.gz"))
    assert (list(network.left_out), network.order) == (["difficulty"], None)
    assert network.classes == ["normal", "dos", "probe", "r2l", "u2r"]
