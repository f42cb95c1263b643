import gzip
import random
import tarfile

import pytest

from cls_controller.api.errors import PermanentError
from cls_controller.lookups.sources.archives import MIB, ArchiveLimits, files_under, inner_path
from tests.ytt.sources import member, packed

LONG = "folder-" * 20 + "/größe.yaml"


def unpacked(archive, path=""):
    files = files_under(archive, inner_path(path), ArchiveLimits(mebibytes=1, entries=20))
    return {str(name): content.decode() for name, content in files.items()}


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("prefix", ["", "./"])
@pytest.mark.parametrize("folders", [[], [".", "sub"]])
def test_ordinary_archives_give_the_same_files(dialect, prefix, folders):
    files = {"a.yaml": "a", "sub/b.yaml": "b", LONG: "c"}
    entries = [member(prefix + name, tarfile.DIRTYPE) for name in folders]
    archive = packed({prefix + name: text for name, text in files.items()}, *entries, format=dialect)
    assert unpacked(archive) == files


def test_what_macos_and_git_add_is_left_out():
    files = {"./._.": b"\0\5", "./a.yaml": "a", "./._a.yaml": b"\0\5\xff", "./sub/._b.yaml": b"\0\5"}
    assert unpacked(packed(files, pax_headers={"comment": "a commit"})) == {"a.yaml": "a"}


def test_hard_link_is_a_copy():
    archive = packed({"./a.yaml": "a"}, member("./sub/b.yaml", tarfile.LNKTYPE, linkname="./a.yaml"))
    assert unpacked(archive, "sub") == {"b.yaml": "a"}


@pytest.mark.parametrize("path", ["app", "./app/", "/app", "app/a.yaml"])
def test_path_chooses_a_folder_or_a_file_and_not_its_namesakes(path):
    archive = packed({"app/a.yaml": "a", "app-2/b.yaml": "b"}, member("link", tarfile.SYMTYPE, linkname="app"))
    assert unpacked(archive, path) == {"a.yaml": "a"}


def test_empty_folder_is_not_a_missing_one():
    assert unpacked(packed({}, member("app", tarfile.DIRTYPE)), "app") == {}


_TWO = packed({"a.yaml": "a", "b.yaml": "b"})
_COPIES = [member(f"copy{n}", tarfile.LNKTYPE, linkname="a") for n in range(3)]
REFUSED = {
    "not gzip": (b"plain text", "truncated"),
    "empty": (b"", "truncated"),
    "gzip cut short": (_TWO[:-6], "truncated"),
    "tar cut between files": (gzip.compress(gzip.decompress(_TWO)[:1024]), "truncated"),
    "large": (packed({"a": bytes(MIB)}), "more than 1 MiB"),
    "large through links": (packed({"a": bytes(MIB // 3)}, *_COPIES), "more than 1 MiB"),
    "large header": (packed({}, pax_headers={"comment": "x" * MIB}), "more than 1 MiB"),
    "many files": (packed({f"f{n}": "" for n in range(21)}), "more than 20 files"),
    "many folders": (packed({"a/" * 30 + "f": ""}), "more than 20 files"),
    "parent": (packed({"../sibling/a.yaml": ""}), "reaches outside"),
    "parent, further in": (packed({"a/../../a.yaml": ""}), "reaches outside"),
    "absolute": (packed({"/a.yaml": ""}), "reaches outside"),
    "symbolic link": (packed({}, member("a.yaml", tarfile.SYMTYPE, linkname="../b")), "'a.yaml' is a link"),
    "hard link to elsewhere": (packed({}, member("a.yaml", tarfile.LNKTYPE, linkname="../b")), "'a.yaml' is a link"),
    "pipe": (packed({}, member("a.yaml", tarfile.FIFOTYPE)), "special file"),
    "file and folder": (packed({"a": "", "a/b": ""}), "both a file and a folder"),
    "long name": (packed({"a" * 300: ""}), "too long"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_archive_is_refused(case):
    archive, words = REFUSED[case]
    with pytest.raises(PermanentError, match=words):
        unpacked(archive)


def test_damaged_tar_is_read_or_refused_but_never_crashes():
    draw, refused = random.Random(7), 0
    plain = gzip.decompress(packed({"a.yaml": "a", LONG: "b"}))
    for _ in range(300):
        damaged = bytearray(plain)
        damaged[draw.randrange(3072)] = draw.randrange(128)
        try:
            assert len(unpacked(gzip.compress(damaged))) == 2
        except PermanentError:
            refused += 1
    assert refused
