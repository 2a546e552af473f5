import os
import stat
import struct
import subprocess
import sys

import pytest

from surrevo.errors import InputError
from surrevo.files import MANIFEST, allow_overwrite, check_writable, write_atomically, write_file


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("old")

    def write_partially():
        with write_atomically(path) as temporary_path:
            temporary_path.write_text("ha")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_partially()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_directory_that_cannot_be_created_is_named(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(InputError, match="cannot write"),
        write_atomically(tmp_path / "file" / "a.csv"),
    ):
        pytest.fail("the block must not run")


@pytest.fixture
def output_path(tmp_path):
    path = tmp_path / "next réglages.csv"
    write_file(path, b"a,y\n1,\n")
    return path


def test_a_generated_file_is_replaced_and_has_no_marker(output_path):
    for content in (b"a,y\n2,\n", b"a,y\n3,\n"):
        check_writable(output_path)
        write_file(output_path, content)
        assert output_path.read_bytes() == content
    assert {path.name for path in output_path.parent.iterdir()} == {output_path.name, MANIFEST}


@pytest.mark.parametrize(
    ("name", "content"),
    [("runs.csv", b"a,y\n5,6\n"), (None, b"a,y\n1,7\n"), ("kept copy.csv", b"a,y\n1,\n")],
)
def test_a_user_file_requires_force(output_path, name, content):
    path = output_path.with_name(name or output_path.name)
    path.write_bytes(content)
    for attempt in (lambda: check_writable(path), lambda: write_file(path, b"new")):
        with pytest.raises(InputError, match=r"--force .*force=True"):
            attempt()
    check_writable(path, force=True)
    assert path.read_bytes() == content
    write_file(path, b"new", force=True)
    write_file(path, b"newer")
    assert path.read_bytes() == b"newer"


def test_an_edit_during_the_write_is_kept(output_path):
    with pytest.raises(InputError, match="edited"), write_atomically(output_path):
        output_path.write_text("typed meanwhile")
    assert output_path.read_text() == "typed meanwhile"


@pytest.mark.parametrize("old", [b"", b"same"])
def test_no_force_is_needed_where_nothing_is_lost(tmp_path, old):
    (tmp_path / "a.csv").write_bytes(old)
    write_file(tmp_path / "a.csv", b"same")
    write_file(tmp_path / "a.csv", b"other")
    assert (tmp_path / "a.csv").read_bytes() == b"other"


def test_allow_overwrite_expires_with_the_next_edit(output_path):
    output_path.write_text("edited")
    allow_overwrite(output_path)
    check_writable(output_path)
    output_path.write_text("edited again")
    with pytest.raises(InputError, match="--force"):
        check_writable(output_path)


def test_permissions_and_links_are_kept(output_path, tmp_path):
    link = tmp_path / "latest.csv"
    link.symlink_to(output_path)
    output_path.chmod(0o640)
    write_file(link, b"new")
    assert (link.is_symlink(), output_path.read_bytes()) == (True, b"new")
    assert stat.S_IMODE(output_path.stat().st_mode) == 0o640
    output_path.chmod(0o440)
    with pytest.raises(InputError, match="read-only"):
        write_file(output_path, b"newer")


@pytest.mark.parametrize("create_path", [os.mkdir, os.mkfifo])
def test_force_replaces_only_files(tmp_path, create_path):
    create_path(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"directory|regular"):
        write_file(tmp_path / "a.csv", b"new", force=True)


def test_check_writable_creates_nothing(tmp_path):
    check_writable(tmp_path / "new" / "directory" / "a.csv")
    assert not list(tmp_path.iterdir())


def test_a_workbook_that_does_not_fit_on_the_disk_loses_nothing(run_python, tmp_path):
    stdout = run_python("""
        import resource
        from pathlib import Path
        import xlsxwriter
        from surrevo.errors import InputError
        from surrevo.files import write_atomically, write_file

        write_file(Path("a.xlsx"), b"old")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            with write_atomically(Path("a.xlsx")) as temporary_path:
                xlsxwriter.Workbook(temporary_path, {"in_memory": True}).close()
        except InputError as error:
            print(error)
    """)
    assert stdout == "cannot write a.xlsx: File too large"
    assert [path.read_bytes() for path in tmp_path.glob("*.xlsx")] == [b"old"]


@pytest.mark.parametrize("name", ["x" * 300 + ".csv", "new/" + "x" * 300 + "/a.csv", "loop"])
def test_check_writable_rejects_a_name_that_cannot_be_written(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="cannot write"):
        check_writable(tmp_path / name)


def encode_acl(user):
    """The owner may write and this one user may read, in the form that Linux stores."""
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_replacing_a_file_preserves_its_acl(output_path):
    name = "system.posix_acl_access"
    os.setxattr(output_path.parent, "system.posix_acl_default", encode_acl(1234))
    write_file(output_path, b"new")
    assert name not in os.listxattr(output_path)
    os.setxattr(output_path, name, encode_acl(5678))
    write_file(output_path, b"newer")
    assert os.getxattr(output_path, name) == encode_acl(5678)


def test_the_next_write_deletes_the_temporary_file_of_a_killed_process(output_path):
    source = (
        "import os, pathlib, sys; from surrevo.files import write_atomically\n"
        "with write_atomically(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", source, output_path])
    assert len(list(output_path.parent.iterdir())) == 3
    with write_atomically(output_path) as temporary_path:
        write_file(output_path, b"meanwhile")
        assert {*output_path.parent.iterdir()} == {
            output_path,
            output_path.with_name(MANIFEST),
            temporary_path,
        }
