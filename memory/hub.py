"""Models from Hugging Face's hub, which is contacted only to download one."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

# Raise it when the compiled files change shape, so that old ones are not read.
CACHE_FORMAT = 1

T = TypeVar("T")


def cache_path(model: str) -> Path:
    """Where Mnemogram keeps its own files about a model, beside the hub's cache."""
    from huggingface_hub.constants import HF_HOME

    digest = hashlib.sha256(f"{CACHE_FORMAT} {model}".encode(errors="replace")).hexdigest()
    return Path(HF_HOME, "mnemogram", f"{Path(model).name[:64]}-{digest[:12]}")


def load_from_hub(model: str, load: Callable[[bool], T]) -> T:
    """Call `load(local_files_only)`, which is true once the model has been loaded whole.

    The hub's libraries would ask for news at every load, and so tell the hub when the model is used. A marker file
    records the first success, because they also load half a download without complaint.
    """
    marker = Path(f"{cache_path(model)}.downloaded")
    if marker.exists():
        with suppress(OSError):  # the hub's cache was cleared
            return load(True)
    loaded = load(False)
    with suppress(OSError):  # a read-only cache still serves
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return loaded
