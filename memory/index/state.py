"""How far one memory's index has come."""

from typing import Self

from pydantic import BaseModel, Field

from memory.db.store import Store
from memory.db.tables.state import KEPT

NAME = f"{KEPT}index"
# Raise it when passages are cut, weighed or embedded in a new way, and an older index brings itself up to date.
VERSION = 4


class IndexState(BaseModel):
    """The last id of each kind that the index has taken in."""

    version: int = 1
    turn: int = 0
    entry: int = 0
    episode: int = 0
    event: int = 0
    passage: int = 0
    embedded: int = 0  # of the passages that are not the assistant's
    # An index that lacks these two has embedded every passage in order.
    embedded_replies: int = Field(default_factory=lambda fields: fields["embedded"])
    serial: int = Field(default_factory=lambda fields: fields["embedded"])  # of the last vector
    model: str | None = None
    passages: int = 0  # how many there are
    languages: frozenset[str] = frozenset()

    def reached(self, model: str, *, replies: bool) -> int:
        """The last passage of the assistant's, or of anyone else's, that this model has embedded."""
        if self.model != model:
            return 0
        return self.embedded_replies if replies else self.embedded

    def advance(self, passage: int, *, replies: bool) -> None:
        if replies:
            self.embedded_replies = passage
        else:
            self.embedded = passage

    @classmethod
    async def read(cls, store: Store) -> Self:
        stored = await store.state.get(NAME)
        return cls.model_validate_json(stored) if stored else cls(version=VERSION)

    async def write(self, store: Store) -> None:
        await store.state.set(NAME, self.model_dump_json())
