import os
from pathlib import Path

import pytest

from tinygrad221.errors import InputError
from tinygrad221.text import files


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "Zoë 李明"), ("utf-8-sig", "Zoë 李明"), ("utf-16", "Zoë 李明"), ("utf-16", "Ada"),
        ("utf-16-le", "Ada"), ("cp1252", "José Müller"), ("cp1252", "Søren O’Brien"),
        ("cp1250", "Łukasz Dvořák"), ("cp1251", "Ольга Иванова"), ("gb18030", "李明"),
        ("cp932", "田中さくら"), ("ascii", "\x1b[31mAda\x1b[0m"),
    ],
)  # fmt: skip
def test_text_is_read_as_it_was_saved(tmp_path, encoding, name):
    text = f"name,y_hat\n{name},0.5556\n"
    (path := tmp_path / "class.csv").write_text(text, encoding, newline="\r\n")
    assert files.read_text(path, 1_000_000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last(tmp_path, encoding):
    text = "Bo,0.5556\n" * 30_000 + "José,0.5556\n"
    (path := tmp_path / "class.csv").write_text(text, encoding)
    assert files.read_text(path, 1_000_000) == text


def test_a_picture_is_not_text(tmp_path):
    (path := tmp_path / "photo.txt").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(InputError, match="is not text"):
        files.read_text(path, 1000)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def disk_full(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "old.txt").write_text("whole")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(InputError, match="No space"):
        files.write(path, "new")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["whole"]


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "key.txt").write_text("whole")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        files.write(path, "new")
    assert path.read_text() == "whole"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_guard_knows_a_file_by_any_name_and_only_while_it_is_on(tmp_path, link):
    (path := tmp_path / "p.toml").write_text("whole")
    (other := tmp_path / "other.txt").write_text("old")
    link(path, alias := tmp_path / "alias")
    with files.guarding():
        files.read_text(path, 100)
        files.write(other, "new")
        for taken in alias, other:
            with pytest.raises(InputError, match="would overwrite"):
                files.write(taken, "newer")
    assert (path.read_text(), other.read_text()) == ("whole", "new")
    files.write(path, "new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    ("name", "text", "saved"),
    [("a.CSV", "é", b"\xef\xbb\xbf\xc3\xa9"), ("a.csv", "e", b"e"), ("a.json", "é", b"\xc3\xa9")],
)
def test_a_csv_file_tells_excel_its_encoding(tmp_path, name, text, saved):
    files.write(tmp_path / name, text)
    assert (tmp_path / name).read_bytes() == saved
