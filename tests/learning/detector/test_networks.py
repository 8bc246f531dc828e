import numpy as np

from tests.tables import episodes
from wardwatch.learning.context.transformer import Context
from wardwatch.learning.detector.networks import train_network, with_windows
from wardwatch.learning.model_file import ModelFile, save_objects
from wardwatch.learning.order import RowOrder


def test_a_sequence_member_reads_earlier_rows_and_survives_saving(tmp_path):
    rows = episodes(1500)
    attack = (rows["label"] != "normal").to_numpy()
    plan = Context(RowOrder(conversation=("src_ip",))).fit(rows["src_ip", "delay", "flag"], attack).plan_
    columns = with_windows(plan).stream().columns(rows)
    member = train_network("rnn", plan, columns, attack, seed=0, deadline=np.inf)
    save_objects({"member": member}, tmp_path / "member")
    margins = ModelFile(tmp_path / "member").load("member").margins(columns)
    assert np.array_equal(margins, member.margins(columns))
    assert np.mean(margins[attack & (rows["flag"] == "plain").to_numpy()] > 0) > 0.8
