import errno

import pytest

from bearing_zoo.errors import InputError
from bearing_zoo.utils.files import write_atomically


@pytest.mark.parametrize("is_directory", [False, True])
def test_write_atomically_replaces_contents_only_on_success(tmp_path, is_directory):
    def get_file_path(path):
        return path / "file" if is_directory else path

    def write_output(text, fail=False):
        with write_atomically(tmp_path / "out") as temporary_path:
            get_file_path(temporary_path).parent.mkdir(exist_ok=True)
            get_file_path(temporary_path).write_text(text)
            if fail:
                raise OSError(errno.ENOSPC, "No space left on device")

    write_output("old")
    with pytest.raises(InputError, match="out: not written, because the disk is full"):
        write_output("half", fail=True)
    assert get_file_path(tmp_path / "out").read_text() == "old"
    write_output("new")
    assert get_file_path(tmp_path / "out").read_text() == "new" and len(list(tmp_path.iterdir())) == 1
