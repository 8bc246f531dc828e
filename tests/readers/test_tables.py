import csv
import gzip
import io
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardwatch.errors import InputError
from wardwatch.readers import read_batches, read_table, text_tables
from wardwatch.readers.known import NSL_KDD_COLUMNS, UNSW_RECORD_COLUMNS, recognise

CLEAN = "size,rate,service,label\n1200,0.5,hl7,normal\n60,900.25,dns,flood\n40,1.5,hl7,scan\n"
ROWS = [(1200, 0.5, "hl7", "normal"), (60, 900.25, "dns", "flood"), (40, 1.5, "hl7", "scan")]
NAMES = ["size", "rate", "service", "label"]
HEADER, BODY = CLEAN.split("\n", 1)

SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("hl7", '"hl7"'),
    "title rows": "Ward 3 traffic,,,\nExported by,the sensor\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("normal\n", "normal\n\n,,,\n  \n") + ",,,\n",
    "repeated header": CLEAN.replace("flood\n", f"flood\n{HEADER}\n"),
    "units": f"{HEADER}\nbytes,1/s,,\n{BODY}",
    "totals": CLEAN + "Total,902.25,,\n",
    "code fence": f"```csv\n{CLEAN}```",
    "code fence among prose": f"The table, as asked:\n\n~~~\n{CLEAN}~~~\n\nThat is all, for now.\n",
    "arff": "% note\n@RELATION x\n@attribute 'size' real\n@attribute rate real\n@attribute service {hl7,dns}\n"
    "@attribute label string\n@data\n" + BODY.replace("hl7", "'hl7'"),
    "zeek": "#separator \\x09\n#fields\tsize\trate\tservice   label\n#types\tcount\n1200\t0.5\thl7   normal\n"
    "60\t900.25\tdns   flood\n40\t1.5\thl7   scan\n#close\t2024\n",
    "json lines": "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS),
    "json array": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS], indent=2),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.dat"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_reads_the_same_however_it_was_saved(saved, way, pack):
    table = read_table(saved(pack(SAVED[way].encode())))
    assert (table.columns, table.rows()) == (NAMES, ROWS)


def test_parquet_is_told_by_content_and_any_table_can_be_read_as_text(saved, tmp_path):
    pl.DataFrame(ROWS, NAMES, orient="row").write_parquet(tmp_path / "a [1].csv")
    assert read_table(tmp_path / "a [1].csv").rows() == ROWS
    assert read_table(saved("port,label\n007,\n"), as_text=True).rows() == [("007", None)]


def test_missing_values_infinity_and_stray_words(saved, caplog):
    table = read_table(saved("a,b\n1.5,x\nInfinity,-\nn/a,x\n#DIV/0!,x\n2,x\n3,x\nabout 4,x\n"))
    assert table["a"].to_list() == [1.5, float("inf"), None, None, 2, 3, None]
    assert table["b"][1] == "-"
    assert "about 4" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a;b\n1,234;x\n5,678;y\n", "decimal comma or a thousands"),
        (CLEAN + "1,2,3,4,5\n", "line 5 has 5 values"),
        (CLEAN + '1,2,"open,x\n1,2,a,b\n', "quotes on line 5"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PAR1 and no more", "damaged"),
        (bytes.fromhex("d4c3b2a1") + bytes(20), "wardwatch flows"),
        ("a," * 10_001 + "b\n", "limit is 10,000"),
    ],
    ids=range(9),
)
def test_bad_files_are_refused_by_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(content))


def test_files_join_by_column_name_and_a_folder_skips_its_notes(saved, tmp_path):
    saved(CLEAN, "1.csv")
    saved("LABEL;Size;Rate;Service\nscan;7;2,5;dns\n", "2.csv")
    notes = saved("Recorded on ward 3\nby the sensor\n", "README.txt")
    assert read_table(tmp_path).rows() == [*ROWS, (7, 2.5, "dns", "scan")]
    with pytest.raises(InputError, match="other columns"):
        read_table([tmp_path / "1.csv", notes])


@pytest.mark.parametrize("block", [12, 1000])
@pytest.mark.parametrize("separator", ",\t")
def test_empty_records_are_kept_on_request_if_data_follows(saved, monkeypatch, block, separator):
    monkeypatch.setattr(text_tables, "BLOCK_CHARACTERS", block)
    text = 'n,note\n1,"a\n\nb"\n\n  \n' + ",\n" * 9 + "2,c\n" + ",\n" * 9 + "\n"
    batches = read_batches(saved(text.replace(",", separator)), keep_empty=True)
    rows = [row for batch in batches for row in batch.rows()]
    assert rows == [(1, "a\n\nb"), *[(None, None)] * 9, (2, "c")]


@pytest.mark.parametrize("first", ["NaN,NaN", "n/a,?", "inf,-Infinity"])
def test_missing_values_and_infinity_are_not_units(saved, first):
    assert read_table(saved(f"size,rate,service\n{first},hl7\n1,.2,hl7\n3,.2,hl7\n")).height == 3


@pytest.mark.parametrize("name", ["label", "Class", "attack_type"])
def test_labels_are_text(saved, name):
    assert read_table(saved(f"size,{name}\n5,0\n6,0\n7,0\n8,dos\n"))[name].to_list() == ["0", "0", "0", "dos"]


def test_a_known_table_may_lack_one_signature_column():
    def without(columns, *names):
        return recognise([name for name in columns.split() if name not in names])

    assert without(NSL_KDD_COLUMNS, "num_failed_logins").name == "nsl-kdd"
    assert without(NSL_KDD_COLUMNS, "num_failed_logins", "src_bytes") is None
    assert without(UNSW_RECORD_COLUMNS, "smeansz").name == "unsw-nb15-records"
    assert recognise(["Header_Length", "Protocol Type", "Magnitude", "Tot sum"]).name == "ciciomt2024"


def test_batches_do_not_cut_a_quoted_line_break(saved, monkeypatch):
    monkeypatch.setattr(text_tables, "BLOCK_CHARACTERS", 50)
    batches = list(read_batches(saved("n,note\n" + "".join(f'{n},"a\nb"\n' for n in range(40)))))
    assert len(batches) > 3
    assert pl.concat(batches).rows() == [(n, "a\nb") for n in range(40)]


words = st.text('abcé ,;"\n', max_size=6).map(lambda middle: f"x{middle}y")


@given(
    st.lists(st.tuples(st.integers(-(2**62), 2**62), st.floats(allow_nan=False), words), min_size=1),
    st.sampled_from(",;\t|"),
)
@settings(max_examples=60)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(text, delimiter=separator).writerows([("count", "size", "note"), *rows])
    path.write_bytes(text.getvalue().encode())
    assert read_table(path).rows() == rows


@given(
    st.sampled_from(list(SAVED.values())),
    st.integers(0, 200),
    st.integers(0, 20),
    st.text('\n",;\t#{1.@\0', max_size=4),
)
@settings(max_examples=200)
def test_a_damaged_table_is_read_or_refused_in_one_line(tmp_path_factory, text, at, cut, put):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes((text[:at] + put + text[at + cut :]).encode())
    try:
        assert read_table(path).height <= len(text.splitlines()) + len(put)
    except InputError as error:
        assert str(error).startswith(str(path))


def test_json_as_python_writes_it(saved):
    rows = [{"rate": rate, "count": 1} for rate in (0.5, float("inf"), float("nan"))]
    table = read_table(saved("\n".join(map(json.dumps, rows))))
    assert (str(table["rate"].to_list()), table["count"].to_list()) == ("[0.5, inf, nan]", [1, 1, 1])
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        read_table(saved('{"a": 1}\n\n{"a": 2,}\n'))


def test_a_header_may_be_as_long_as_any_line(saved):
    names = [f"{'long ' * 30}{number}" for number in range(1000)]
    assert read_table(saved(",".join(names) + "\n" + "1," * 999 + "1\n")).columns == names


@pytest.mark.parametrize(
    ("file", "name", "shape"),
    [
        ("nsl-kdd/KDDTest+.txt.gz", "nsl-kdd", (22_544, 43)),
        ("nsl-kdd/KDDTest+.arff.gz", "nsl-kdd", (22_544, 42)),
        ("unsw-nb15/UNSW_NB15_testing-set.csv.gz", "unsw-nb15", (82_332, 45)),
        ("wustl-ehms-2020", "wustl-ehms-2020", (16_318, 45)),
        ("cic-ids2017", "cic-ids2017", (9_971, 79)),
        ("iot-23", "iot-23", (23_145, 23)),
    ],
)
def test_public_tables_are_recognised(shared_data, file, name, shape):
    table = read_table(shared_data / "tables" / file)
    assert (recognise(table.columns).name, table.shape) == (name, shape)


def test_ciciomt_takes_its_label_from_the_file_name(shared_data):
    table = read_table(shared_data / "tables/ciciomt2024/test/Recon-Ping_Sweep_test.pcap.csv")
    assert table["label"].unique().to_list() == ["Recon-Ping_Sweep"]
