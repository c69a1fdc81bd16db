import gzip

from holdwater.io import sources
from holdwater.io.reading import read_table


def test_an_accent_far_down_a_file_decides_its_encoding(save):
    text = "town,size\n" + "Leeds,1\n" * 200_000 + "Zürich,2\n"
    for encoding in ("utf-8", "cp1252"):
        assert read_table(save(text.encode(encoding))).frame["town"][-1] == "Zürich"


def test_a_large_gzip_in_several_members_is_read_again_from_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_UNPACKED_IN_MEMORY", 100)
    rows = [f"{at},é{at}\n".encode() for at in range(3_000)]
    members = [b"a,b\n", b"".join(rows[:1_000]), b"".join(rows[1_000:])]
    (tmp_path / "t.csv.gz").write_bytes(b"".join(map(gzip.compress, members)))
    frame = read_table(tmp_path / "t.csv.gz").frame
    assert frame.rows() == [(f"{at}", f"é{at}") for at in range(3_000)]
