import numpy as np
import polars as pl
import pytest

from tests.tables import episodes, traffic
from wardwatch.errors import InputError
from wardwatch.learning.dataset import Choices, make_dataset
from wardwatch.learning.order import RowOrder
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
