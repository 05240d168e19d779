"""Imports aiogram so that a model's validator is built when it is first used.

aiogram builds all of its several hundred at import, which takes 100 MB and most of a start. The bot uses a dozen.
This reaches into aiogram and pydantic, so test_lazy_aiogram.py fails if either changes how models are built.
"""

import sys
from typing import Any

from pydantic import BaseModel


def import_aiogram() -> None:
    rebuild = vars(BaseModel)["model_rebuild"]  # the classmethod itself, not bound to a class

    def rebuild_unless_aiograms(model: type[BaseModel], /, **arguments: Any) -> object:
        if model.__module__.startswith("aiogram.types."):
            return None
        return rebuild.__func__(model, **arguments)

    BaseModel.model_rebuild = classmethod(rebuild_unless_aiograms)  # type: ignore[method-assign, assignment]
    try:
        from aiogram import types
        from aiogram.client.default import Default
    finally:
        BaseModel.model_rebuild = rebuild  # type: ignore[method-assign]

    # The types name each other only in annotations, which pydantic looks up in the module of each.
    names = {name: getattr(types, name) for name in types.__all__} | {"Default": Default}
    for name, module in sys.modules.copy().items():
        if name.startswith("aiogram.types."):
            vars(module).update(names | vars(module))
    types.MessageEntity.model_rebuild()  # threads make these, and building is not safe among them
