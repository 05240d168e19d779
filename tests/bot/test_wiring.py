"""What neither mypy nor import-linter can see."""

import ast
from pathlib import Path

import pytest

import bot as package
from bot import features
from bot.chat.feature import Feature, Features
from tests.bot.features.household import HOME, send
from tests.postgres import on_sqlite


def test_every_feature_folder_is_listed():
    folders = Path(features.__file__).parent.glob("*/__init__.py")
    assert sorted(features.FOLDERS) == sorted(path.parent.name for path in folders)


def test_two_features_cannot_share_a_command():
    twin = Feature(commands=[features.load_features().commands["help"]])
    with pytest.raises(ValueError, match="'help'"):
        Features([twin, twin])


@on_sqlite
async def test_a_feature_that_is_not_listed_is_gone_and_the_bot_works(stopped_bot, ana, monkeypatch):
    monkeypatch.setattr(features, "FOLDERS", [name for name in features.FOLDERS if name != "hand_off"])
    await stopped_bot.start(hand_off=True, admin_users="42")
    assert (await ana.ask("Hello")).text == "OK."
    assert "notify_owner" not in str(stopped_bot.chats[-1].tools)
    assert "/write" not in (await ana.ask("/help")).text


@on_sqlite
async def test_a_linked_person_is_answered_without_any_one_feature(bot, ana):
    await send(bot, ana, "/share", HOME)
    assert await bot.app.groups.links.of(ana.id)
    everything = bot.app.features.all
    for folder, left_out in zip(features.FOLDERS, everything[1:], strict=True):
        bot.app.features = Features([each for each in everything if each is not left_out])
        assert (await ana.ask("What is on our list?")).text == "OK.", folder


def test_the_bot_does_not_reach_into_a_memory():
    for path in Path(package.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}  # as a list's index is
        reached = {node.attr for node in nodes if isinstance(node, ast.Attribute) and node not in called}
        assert not reached & {"store", "index", "recaller"}, path
