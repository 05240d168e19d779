"""What can go wrong, in words that name the cause and the cure."""


class MnemogramError(Exception):
    """A fault that a person can mend. Its message is safe to show and to log."""


class StorageError(MnemogramError):
    """A database is damaged, full, unwritable, or from a newer version."""


class DamagedError(StorageError):
    """A database cannot be read. It can be restored from a backup, or erased."""

    def __init__(self, message: str, memory_id: str | None = None) -> None:
        super().__init__(message)
        self.memory_id = memory_id  # None if the database is no memory


class RewritePendingError(StorageError):
    """The erasure took effect, but its text is on the disk until `Memory.scrub` succeeds."""


class ServerUnavailableError(StorageError):
    """The database server cannot serve now. That says nothing against the work that it refused."""


class EmbedderError(MnemogramError):
    """The embedding model could not be loaded or run."""


class InputError(MnemogramError):
    """A file or an argument is not what it should be."""


class UnconfirmedError(InputError):
    """The user's words do not clearly bear a change out. Ask them, and propose it again as confirmed."""


class ErasedError(MnemogramError):
    """Something was erased after this work read its input, so its result must not be written."""


class ModelUnavailableError(MnemogramError):
    """The language model cannot answer now (outage, rate limit, key, credit). The same request may work later."""


class ModelRefusedError(MnemogramError):
    """The language model will not answer this request (refusal, overflow, empty reply)."""


class ContentRefusedError(ModelRefusedError):
    """The model's provider refuses something that the request says. Without that part it may pass."""
