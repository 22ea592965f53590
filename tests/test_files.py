import zipfile

import pytest

from radcarve.errors import RadCarveError
from radcarve.util.files import open_atomically, read_text, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "file"
    write_atomically(path, b"old")
    with pytest.raises(RuntimeError), open_atomically(path) as stream:
        stream.write(b"half")
        stream.flush()
        assert path.read_bytes() == b"old"
        raise RuntimeError
    assert [(found.name, found.read_bytes()) for found in path.parent.iterdir()] == [("file", b"old")]
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "Épanchement – 3 µm\r\n"])
def test_text_is_read_in_each_usual_encoding(text, encoding, tmp_path):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_a_workbook_is_not_taken_for_text(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.xlsx", "w") as workbook:
        workbook.writestr("sheet.xml", "image,report")
    with pytest.raises(RadCarveError, match="save the table as CSV"):
        read_text(tmp_path / "table.xlsx")
