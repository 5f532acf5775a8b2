"""A text trace in each compression, archive and encoding."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

from spelled import KERNEL_TEXT


def as_tar():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        entry = tarfile.TarInfo("run/trace")
        entry.size = len(KERNEL_TEXT)
        archive.addfile(entry, io.BytesIO(KERNEL_TEXT))
    return data.getvalue()


def as_zip():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo("run/trace"), KERNEL_TEXT)
    return data.getvalue()


def seeds():
    yield "text", "gzip", gzip.compress(KERNEL_TEXT, mtime=0)
    yield "text", "bzip2", bz2.compress(KERNEL_TEXT)
    yield "text", "xz", lzma.compress(KERNEL_TEXT, preset=0)
    yield "text", "tar", as_tar()
    yield "text", "zip", as_zip()
    yield "text", "atrace", b"TRACE:\n" + zlib.compress(KERNEL_TEXT)
    yield "text", "utf-16", KERNEL_TEXT.decode().encode("utf-16")
