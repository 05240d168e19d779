"""The feature that docs/contributing.md shows is run as it stands there, with its test."""

import re
import sys
from types import ModuleType

from bot import features
from tests.postgres import on_sqlite
from tests.process import ROOT


@on_sqlite
async def test_the_example_feature_passes_its_own_test(stopped_bot, ana, monkeypatch):
    source, test = re.findall(r"```python\n(.*?)```", (ROOT / "docs/contributing.md").read_text(), re.DOTALL)[:2]
    tea = ModuleType("bot.features.tea")
    monkeypatch.setitem(sys.modules, tea.__name__, tea)
    monkeypatch.setattr(features, "FOLDERS", (*features.FOLDERS, "tea"))
    exec(f"{source}\n{test}", vars(tea))
    await stopped_bot.start()
    await tea.test_the_model_can_time_the_tea(stopped_bot, ana)
