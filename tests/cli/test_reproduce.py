def test_missing_data_is_one_line_that_says_where_to_get_it(wardwatch, tmp_path):
    done = wardwatch("reproduce", "cnn-gru", "--data", tmp_path, "-o", tmp_path / "out")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "KDDTrain+.txt" in done.stderr
    assert "https://www.unb.ca/cic/datasets/nsl.html" in done.stderr
    assert not (tmp_path / "out").exists()


def test_an_unknown_paper_lists_the_four(wardwatch, tmp_path):
    done = wardwatch("reproduce", "transformer", "--data", tmp_path)
    assert done.returncode == 2
    assert "me-ids, xnn, hho-rnn, cnn-gru" in done.stderr
