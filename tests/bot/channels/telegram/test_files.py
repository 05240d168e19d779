"""Files that Telegram refuses, and those of a self-hosted server."""

import pytest

from tests.fakes import refusals
from tests.postgres import on_sqlite

pytestmark = on_sqlite


@pytest.mark.parametrize("command", ["/export", "/export obsidian"])
@pytest.mark.parametrize(
    "refusal", [refusals.no_right_to_send("documents"), refusals.bad_request("FILE_PARTS_INVALID")]
)
async def test_the_person_hears_that_their_export_was_refused(bot, ana, telegram, command, refusal):
    telegram.fail("sendDocument", refusal)
    await bot.tell(ana, command)
    [notice] = ana.received
    assert "does not let me send that file" in notice.text


async def test_the_person_hears_of_a_refused_file_whatever_the_model_says(bot, ana, telegram):
    ana.say(document=telegram.upload(b"The rent is 900.", file_name="lease.txt"))
    await bot.idle()
    telegram.fail("sendDocument", refusals.no_right_to_send("documents"))
    bot.call("send_file", query="lease")
    await bot.tell(ana, "Send me the lease")
    assert any("does not let me send that file" in message.text for message in ana.received)


async def test_a_local_servers_file_is_read_and_its_copy_is_deleted(bot, ana, telegram, tmp_path_factory):
    telegram.local_folder = tmp_path_factory.mktemp("server")
    ana.say(document=telegram.upload(b"The rent is 900.", file_name="lease.txt"))
    await bot.idle()
    assert "The rent is 900." in bot.chats[-1].last
    assert not list(telegram.local_folder.iterdir())


async def test_without_a_local_servers_folder_the_person_and_the_log_say_so(
    bot, ana, telegram, tmp_path, monkeypatch, caplog
):
    elsewhere = {"file_id": "f", "file_unique_id": "f", "file_path": str(tmp_path / telegram.token / "file_0.txt")}
    monkeypatch.setattr(telegram, "_do_get_file", lambda params: elsewhere)
    ana.say(document=telegram.upload(b"The rent is 900.", file_name="lease.txt"))
    assert "tell the bot's owner" in (await ana.reply()).text
    assert "Give the bot that server's folder" in caplog.text
    assert telegram.token not in caplog.text
