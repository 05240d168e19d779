"""What a program gives the memory: a language model, an embedder and a clock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Matrix = NDArray[np.float32]
Clock = Callable[[], datetime]
Progress = Callable[[int, int], None]  # done, total


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRequest:
    system: str
    user: str
    schema: Mapping[str, object]  # the JSON schema of the reply, which a model may ignore; empty for prose
    max_tokens: int


class LanguageModel(Protocol):
    async def complete(self, request: ModelRequest) -> str:
        """The reply's text. Raises `ModelUnavailableError`, `ModelRefusedError` or `ContentRefusedError`.

        A model may also have `is_small = True`. Consolidation then asks it for no events, which it cannot manage.
        """


class Embedder(Protocol):
    """Turns text into unit vectors. Stored vectors are tagged with `name`, and made again when it changes.

    Raise `EmbedderError` when it is down, and recall goes by words meanwhile.
    """

    @property
    def name(self) -> str: ...

    async def embed_query(self, text: str) -> Vector: ...

    async def embed_passages(self, texts: Sequence[str]) -> Matrix: ...
