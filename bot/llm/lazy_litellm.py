"""Imports litellm, late and quietly."""

import logging
import os
from functools import cache
from typing import Any


@cache
def litellm() -> Any:
    """Takes seconds the first time, so call it in a thread first."""
    # Otherwise the import fetches files and loads whatever .env it finds.
    os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION")
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True  # its records hold prompts and keys
    import litellm as module

    module.suppress_debug_info = True
    return module


def listing(model: str) -> dict[str, Any]:
    """The model's row in litellm's table, if it has one. Behind a proxy, `openai/` stands before any name."""
    table, name = litellm().model_cost, model.replace("responses/", "")
    return dict(table.get(name) or table.get(name.partition("/")[2]) or {})


def bookkeeping(response: object) -> dict[str, Any]:
    """litellm's own notes on a response, such as its cost. They are private, so test_lazy_litellm.py watches them."""
    return getattr(response, "_hidden_params", {})
