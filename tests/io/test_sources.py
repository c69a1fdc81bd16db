import gzip

import pytest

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


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "Самара Омск Тверь"),
        ("koi8-r", "Самара Омск Тверь"),
        ("cp1250", "Poznań Wrocław Białystok"),
        ("cp1250", "Plzeň Děčín Přerov"),
        ("cp1252", "Genève Coruña Tromsø"),
        ("cp1252", "£5 £7"),
        ("cp1253", "Αθήνα Πάτρα"),
        ("gbk", "深圳 成都 南京"),
        ("big5", "高雄 新竹 嘉義"),
        ("cp932", "北海道 りんご バナナ"),
        ("cp949", "서울 부산 대구"),
    ],
)
def test_a_national_encoding_is_found_and_named(save, encoding, words):
    cells = words.split() * 20
    text = "city,y\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells))
    table = read_table(save(text.encode(encoding)))
    assert table.frame["city"].to_list() == cells
    assert "set encoding" in table.notes[0]
