import pytest

from bot.environment import check_versions
from bot.errors import SetupError


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [("sqlite3.sqlite_version_info", (3, 34, 1), "3.35 or later"), ("sys.version_info", (3, 15, 0), "3.11 to 3.14")],
)
def test_an_unsupported_version_stops_the_start_with_its_cure(monkeypatch, name, version, words):
    with monkeypatch.context() as patched:
        patched.setattr(name, version)
        with pytest.raises(SetupError, match=words):
            check_versions()
