import gzip

import numpy as np
import pytest

from wardwatch.errors import InputError
from wardwatch.papers.sources import NSL_KDD, UNSW_NB15, WUSTL_EHMS, find_files, load


def test_the_whole_files_are_found_among_their_samples_and_other_forms(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in (
        "KDDTrain+_20Percent.txt",
        "KDDTrain+.arff",
        "KDDTrain+.TXT",
        "KDDTest-21.txt",
        "KDDTest+.arff.gz",
    ):
        (tmp_path / "deep" / name).touch()
    assert [path.name for path in find_files(NSL_KDD, tmp_path)] == ["KDDTrain+.TXT", "KDDTest+.arff.gz"]


@pytest.mark.parametrize("source", [NSL_KDD, UNSW_NB15, WUSTL_EHMS], ids=lambda source: source.name)
def test_missing_data_says_where_it_is_published(source, tmp_path):
    with pytest.raises(InputError, match=r"found no .* is published by .* https://"):
        load(source, tmp_path)


def test_a_file_that_only_has_the_name_is_refused(tmp_path):
    (tmp_path / "wustl-ehms-2020.csv").write_text("size,label\n1,0\n2,1\n")
    with pytest.raises(InputError, match="lacks the columns of WUSTL-EHMS-2020"):
        load(WUSTL_EHMS, tmp_path)


def test_nsl_kdd_has_its_published_rows_and_five_classes(shared_data):
    rows = load(NSL_KDD, shared_data / "tables")
    assert (rows.frame.shape, rows.training_rows) == ((125_973 + 22_544, 41), 125_973)
    assert rows.classes == ["normal", "dos", "probe", "r2l", "u2r"]
    assert np.bincount(rows.codes[:125_973]).tolist() == [67_343, 45_927, 11_656, 995, 52]


def test_the_larger_unsw_file_trains_whichever_name_it_has(shared_data, tmp_path):
    packed = shared_data / "tables" / "unsw-nb15" / "UNSW_NB15_testing-set.csv.gz"
    header, *lines = gzip.decompress(packed.read_bytes()).splitlines(keepends=True)
    (tmp_path / "UNSW_NB15_training-set.csv").write_bytes(b"".join([header, *lines[1::800]]))
    (tmp_path / "UNSW_NB15_testing-set.csv").write_bytes(b"".join([header, *lines[::100]]))
    rows = load(UNSW_NB15, tmp_path)
    assert (rows.training_rows, len(rows.codes)) == (824, 824 + 103)
    names = [line.decode().split(",")[-2] for line in lines[1::800]]
    assert [rows.classes[code] for code in rows.codes[824:]] == names
