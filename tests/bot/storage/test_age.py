"""Against pyrage, which is another implementation of the format."""

import io
import random
import string

import pyrage
import pytest

from bot.storage import age

PASSPHRASE = "пароль with spaces"

DEFAULT_WORK_FACTOR = age.WORK_FACTOR


@pytest.fixture(autouse=True)
def quick_scrypt(monkeypatch):
    monkeypatch.setattr(age, "WORK_FACTOR", 10)


def encrypted(plain):
    with age.encrypting(file := io.BytesIO(), PASSPHRASE) as stream:
        for start in range(0, len(plain), 50_000):
            stream.write(plain[start : start + 50_000])
    return file.getvalue()


@pytest.mark.parametrize("size", [0, 1, age.CHUNK - 1, age.CHUNK, age.CHUNK + 1, 3 * age.CHUNK])
def test_both_implementations_read_what_is_written(size):
    sealed = encrypted(plain := random.Random(size).randbytes(size))
    assert pyrage.passphrase.decrypt(sealed, PASSPHRASE) == plain
    opened = age.decrypting(io.BytesIO(sealed), PASSPHRASE)
    assert opened.read() == plain
    opened.seek(size // 3)
    assert opened.read(age.CHUNK) == plain[size // 3 :][: age.CHUNK]


def test_a_changed_or_shortened_file_and_a_wrong_passphrase_are_refused():
    sealed = encrypted(bytes(2 * age.CHUNK))
    changed = [sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in (*range(200), 70_000)]
    for bad in (*changed, sealed[: -age.SEALED_CHUNK], sealed[:-1], sealed[:165], sealed + b"\0"):
        with pytest.raises(age.AgeError):
            age.decrypting(io.BytesIO(bad), PASSPHRASE).read()
    with pytest.raises(age.WrongPassphraseError):
        age.decrypting(io.BytesIO(sealed), "another")


def test_a_passphrase_is_as_hard_to_guess_as_under_age_itself(monkeypatch):
    monkeypatch.setattr(age, "WORK_FACTOR", DEFAULT_WORK_FACTOR)
    assert encrypted(b"").splitlines()[1].endswith(b" 18")


def test_a_work_factor_that_would_take_gigabytes_is_refused():
    with pytest.raises(age.AgeError, match="work factor is 23"):
        age.decrypting(io.BytesIO(encrypted(b"").replace(b" 10\n", b" 23\n", 1)), PASSPHRASE)


@pytest.mark.parametrize("field", [0, 1], ids=["salt", "wrapped key"])
def test_base64_with_spare_bits_set_is_refused(monkeypatch, field):
    alphabet = (string.ascii_uppercase + string.ascii_lowercase).encode() + b"0123456789+/"
    canonical, written = age._to_base64, []

    def misspell(data):
        text = canonical(data)
        written.append(text)
        return text[:-1] + bytes([alphabet[alphabet.index(text[-1]) + 1]]) if len(written) == field + 1 else text

    with monkeypatch.context() as writing:
        writing.setattr(age, "_to_base64", misspell)
        sealed = encrypted(b"age")
    with pytest.raises(age.AgeError, match="canonical"):
        age.decrypting(io.BytesIO(sealed), PASSPHRASE)


def test_an_empty_chunk_after_a_full_one_is_refused():
    with age.encrypting(file := io.BytesIO(), PASSPHRASE) as stream:
        stream.write(bytes(age.CHUNK))
        stream.flush()
        stream.raw.write_chunk(last=False)
    with pytest.raises(age.AgeError, match="empty chunk"):
        age.decrypting(file, PASSPHRASE)
