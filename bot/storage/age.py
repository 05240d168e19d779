"""Reads and writes the age format (https://age-encryption.org/v1) under a passphrase, a chunk at a time.

pyrage takes a passphrase only for a file that is in memory whole. So the format is put together here from
`cryptography`'s ciphers, and the tests compare it with pyrage's.
"""

import hmac
import io
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

VERSION = b"age-encryption.org/v1"
WORK_FACTOR = 18  # age's own. scrypt then takes 256 MB, for about a second
MAX_WORK_FACTOR = 20  # 1 GB. A file could otherwise ask for any amount of memory
CHUNK = 64 * 1024
SEALED_CHUNK = CHUNK + 16  # with its authentication tag
ZERO_NONCE = bytes(12)  # for the key that wraps the file's key, which is used only once

_HEADER = re.compile(
    rb"(?P<signed>age-encryption\.org/v1\n"
    rb"-> scrypt (?P<salt>[A-Za-z0-9+/]{22}) (?P<work_factor>[1-9][0-9]?)\n"
    rb"(?P<wrapped_key>[A-Za-z0-9+/]{43})\n"
    rb"---) (?P<mac>[A-Za-z0-9+/]{43})\n"
    rb"(?P<nonce>.{16})",
    re.DOTALL,
)


class AgeError(Exception):
    """The file was changed or cut short, or is not under a passphrase."""


class WrongPassphraseError(AgeError):
    pass


@contextmanager
def encrypting(file: IO[bytes], passphrase: str) -> Iterator[IO[bytes]]:
    """Yield a stream whose bytes are encrypted into `file`. The last chunk is written only if the block succeeds."""
    file_key, salt, nonce = os.urandom(16), os.urandom(16), os.urandom(16)
    wrapped_key = _passphrase_cipher(passphrase, salt, WORK_FACTOR).encrypt(ZERO_NONCE, file_key, None)
    signed = b"%s\n-> scrypt %s %d\n%s\n---" % (VERSION, _to_base64(salt), WORK_FACTOR, _to_base64(wrapped_key))
    file.write(b"%s %s\n%s" % (signed, _to_base64(_header_mac(file_key, signed)), nonce))
    writer = _Writer(file, _payload_cipher(file_key, nonce))
    with io.BufferedWriter(writer) as buffered:
        yield buffered
    writer.write_chunk(last=True)


def decrypting(file: IO[bytes], passphrase: str) -> IO[bytes]:
    """Open an encrypted file. The stream can seek, so a zip is read from it with no plain copy on the disk."""
    file.seek(0)
    header = _HEADER.match(file.read(256))
    if not header:
        raise AgeError("its header is not that of a file under a passphrase")
    work_factor = int(header["work_factor"])
    if work_factor > MAX_WORK_FACTOR:
        raise AgeError(f"its work factor is {work_factor}, and the most that is read is {MAX_WORK_FACTOR}")
    salt, wrapped_key, mac = (_from_base64(header[field]) for field in ("salt", "wrapped_key", "mac"))
    try:
        file_key = _passphrase_cipher(passphrase, salt, work_factor).decrypt(ZERO_NONCE, wrapped_key, None)
    except InvalidTag:
        raise WrongPassphraseError("the passphrase is wrong") from None
    if not hmac.compare_digest(_header_mac(file_key, header["signed"]), mac):
        raise AgeError("its header was changed")
    return io.BufferedReader(_Reader(file, _payload_cipher(file_key, header["nonce"]), header.end()))


class _Writer(io.RawIOBase):
    def __init__(self, file: IO[bytes], cipher: ChaCha20Poly1305) -> None:
        self._file = file
        self._cipher = cipher
        self._unwritten = bytearray()
        self._chunks_written = 0

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer", /) -> int:
        view = memoryview(data)
        self._unwritten += view
        while len(self._unwritten) > CHUNK:  # a full chunk may still turn out to be the last
            self.write_chunk(last=False)
        return view.nbytes

    def write_chunk(self, *, last: bool) -> None:
        nonce = _chunk_nonce(self._chunks_written, last=last)
        self._file.write(self._cipher.encrypt(nonce, bytes(self._unwritten[:CHUNK]), None))
        del self._unwritten[:CHUNK]
        self._chunks_written += 1


class _Reader(io.RawIOBase):
    def __init__(self, file: IO[bytes], cipher: ChaCha20Poly1305, payload_start: int) -> None:
        self._file = file
        self._cipher = cipher
        self._payload_start = payload_start
        self._position = 0
        payload_size = file.seek(0, os.SEEK_END) - payload_start
        self._last_chunk = max(0, payload_size - 1) // SEALED_CHUNK
        # The last chunk is read first. It gives the size, and proves that the file was not cut short.
        self._current_chunk = self._last_chunk
        self._current_bytes = self._decrypt(self._last_chunk)
        if self._last_chunk > 0 and not self._current_bytes:
            raise AgeError("it ends with an empty chunk, which only an empty file may")
        self._size = self._last_chunk * CHUNK + len(self._current_bytes)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        if self._position >= self._size:
            return 0
        number, offset = divmod(self._position, CHUNK)
        if number != self._current_chunk:
            self._current_bytes = self._decrypt(number)
            self._current_chunk = number
        view = memoryview(buffer)
        part = self._current_bytes[offset : offset + len(view)]
        view[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _decrypt(self, number: int) -> bytes:
        self._file.seek(self._payload_start + number * SEALED_CHUNK)
        nonce = _chunk_nonce(number, last=number == self._last_chunk)
        try:
            return self._cipher.decrypt(nonce, self._file.read(SEALED_CHUNK), None)
        except InvalidTag:
            raise AgeError("it was changed or cut short") from None


def _passphrase_cipher(passphrase: str, salt: bytes, work_factor: int) -> ChaCha20Poly1305:
    scrypt = Scrypt(salt=VERSION + b"/scrypt" + salt, length=32, n=2**work_factor, r=8, p=1)
    return ChaCha20Poly1305(scrypt.derive(passphrase.encode()))


def _payload_cipher(file_key: bytes, nonce: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(HKDF(SHA256(), length=32, salt=nonce, info=b"payload").derive(file_key))


def _header_mac(file_key: bytes, header: bytes) -> bytes:
    key = HKDF(SHA256(), length=32, salt=b"", info=b"header").derive(file_key)
    return hmac.digest(key, header, "sha256")


def _chunk_nonce(number: int, *, last: bool) -> bytes:
    return number.to_bytes(11) + (b"\x01" if last else b"\x00")


def _to_base64(data: bytes) -> bytes:
    return b64encode(data).rstrip(b"=")


def _from_base64(text: bytes) -> bytes:
    """Decode unpadded base64. The format allows one spelling of each value, so spare bits must be zero."""
    data = b64decode(text + b"==")
    if _to_base64(data) != text:
        raise AgeError("its header is not in canonical base64")
    return data
