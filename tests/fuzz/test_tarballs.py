import gzip
import io
import tarfile
from pathlib import PurePosixPath

import pytest
from hypothesis import strategies as st

from cls_controller.api.errors import PermanentError
from cls_controller.lookups.sources.archives import ArchiveLimits, files_under
from tests.fuzz.kit import fuzzed, joined, one_of, spliced
from tests.ytt.sources import member, packed

LIMITS = ArchiveLimits(mebibytes=1, entries=50)
DIALECTS = one_of(tarfile.GNU_FORMAT, tarfile.PAX_FORMAT)
PLAIN_PARTS = ("a", "b", "größe", "\udcff", "long" * 30, "a b", "k=v\n")
NAMES = joined(one_of(*PLAIN_PARTS, "..", ".", "", "._a", "..\\a"), 4, "/", least=1)
KINDS = one_of(
    *(tarfile.REGTYPE, tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE),
    *(tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_SPARSE),
)
RECORDS = st.dictionaries(one_of("path", "linkpath", "size", "GNU.sparse.map"), NAMES | one_of("0", "-512", "9" * 30))
MEMBERS = st.builds(member, NAMES, KINDS, linkname=NAMES, pax_headers=st.just({}) | RECORDS)


def with_right_checksums(plain):
    """Or nearly every change would be caught by them alone."""
    blocks = [plain[at : at + 512] for at in range(0, len(plain), 512)]
    return b"".join(
        block[:148] + b"%06o\0 " % (sum(block) - sum(block[148:156]) + 256) + block[156:]
        if block[257:262] == b"ustar"
        else block
        for block in blocks
    )


@st.composite
def tars(draw):
    dialect = draw(DIALECTS)
    plain = bytearray(b"".join(each.tobuf(dialect) for each in draw(st.lists(MEMBERS, min_size=1, max_size=4))))
    # The size, its end, the type, and the start of a name or a record.
    edits = st.tuples(st.integers(0, len(plain) // 512 - 1), one_of(0, 1, 124, 134, 156), one_of(*b"\0\x80\xff17-/ x"))
    for block, at, byte in draw(st.lists(edits, max_size=2)):
        plain[512 * block + at] = byte
    return gzip.compress(with_right_checksums(bytes(plain)) + bytes(1024), 1, mtime=0)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return lambda: tmp_path_factory.mktemp("unpacked")


@fuzzed(150, archive=tars() | spliced(tars(), st.binary(max_size=2)))
def test_an_archive_is_refused_or_unpacks_inside_its_folder(folders, archive):
    try:
        files = files_under(archive, PurePosixPath(), LIMITS)
    except PermanentError as error:
        assert error.reason == "InvalidArchive"
        str(error).encode()
        return
    folder = folders()
    for name, content in files.items():
        assert folder in (folder / name).resolve().parents
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


FILES = st.dictionaries(joined(one_of(*PLAIN_PARTS), 3, "/", least=1).map("{}.yaml".format), st.binary(), max_size=4)


@fuzzed(50, files=FILES, dialect=DIALECTS, cut=st.integers(0, 2000), padding=st.integers(0, 9))
def test_what_tar_packs_comes_back_even_from_two_gzip_streams(files, dialect, cut, padding):
    plain = gzip.decompress(packed(files, format=dialect))
    archive = gzip.compress(plain[:cut]) + gzip.compress(plain[cut:]) + bytes(padding)
    assert {str(name): content for name, content in files_under(archive, PurePosixPath(), LIMITS).items()} == files


def test_a_sparse_file_is_refused_rather_than_misread():
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        tar.addfile(member("a.yaml", size=1, pax_headers={"GNU.sparse.size": "9"}), io.BytesIO(b"a"))
    with pytest.raises(PermanentError, match="special file"):
        files_under(gzip.compress(plain.getvalue()), PurePosixPath(), LIMITS)
