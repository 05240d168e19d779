import subprocess
import sys

from tests.process import ROOT

PROGRAM = """
import bot.channels.telegram
from aiogram import types

assert not types.Update.__pydantic_complete__
models = [each for name in types.__all__ if hasattr(each := getattr(types, name), "model_rebuild")]
for model in models[::10]:
    model.model_rebuild()
message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}}
print(types.Update(update_id=1, message=message | {"reply_to_message": message}).message.reply_to_message.chat.type)
"""


def test_models_are_built_on_first_use_and_find_each_other():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=ROOT, text=True) == "private\n"


def test_pydantic_is_left_as_it_was():
    from pydantic import BaseModel

    import bot.channels.telegram  # noqa: F401

    assert BaseModel.model_rebuild.__module__ == "pydantic.main"
