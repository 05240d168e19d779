import pytest

from tests.bot.conftest import ana, boris, bot, own_environment, provider, stopped_bot, telegram  # noqa: F401
from tests.process import mnemogram


@pytest.fixture
def command(tmp_path):
    async def run(*arguments, **settings):
        result = await mnemogram(*arguments, cwd=tmp_path, **settings)
        assert result.status == 0, result.err
        return result.out

    return run
