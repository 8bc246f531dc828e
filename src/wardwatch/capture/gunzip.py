"""Unpacks gzip as a stream. The library's own reader drops what it has unpacked when the file ends early."""

from io import BufferedIOBase

from isal import igzip_lib, isal_zlib

MAGIC = b"\x1f\x8b"
_GZIP_FORMAT = 31
_READ_BYTES, _UNPACK_BYTES = 1 << 16, 1 << 18


class DamagedGzipError(Exception):
    pass


class Gunzip:
    def __init__(self, file: BufferedIOBase) -> None:
        self._file, self._member, self._packed = file, isal_zlib.decompressobj(_GZIP_FORMAT), b""

    def readinto1(self, buffer: memoryview) -> int:
        """Zero at the end. Raises EOFError if the file is cut off, after all that could be unpacked."""
        while True:
            if self._member.eof:
                self._packed = (self._member.unused_data or self._file.read1(_READ_BYTES)).lstrip(b"\0")
                if not self._packed:
                    return 0
                self._member = isal_zlib.decompressobj(_GZIP_FORMAT)
            try:
                unpacked = self._member.decompress(self._packed, min(len(buffer), _UNPACK_BYTES))
            except igzip_lib.IsalError as error:  # type: ignore[misc]
                raise DamagedGzipError from error
            self._packed = self._member.unconsumed_tail
            if unpacked:
                buffer[: len(unpacked)] = unpacked
                return len(unpacked)
            if not self._member.eof and not self._packed:
                self._packed = self._file.read1(_READ_BYTES)
                if not self._packed:
                    raise EOFError
