from memory import MnemogramError


class SetupError(MnemogramError):
    """The owner must change a setting or the machine."""


class MissingExtraError(SetupError):
    """A setting needs an optional part that is not installed."""

    def __init__(self, needed_by: str, extra: str) -> None:
        super().__init__(
            f"{needed_by} needs the extra `{extra}`, which is not installed. `make run` adds it. "
            f"With pip, use `pip install '.[{extra}]'`; in Docker, set IMAGE_TARGET=full and build again."
        )


class UsageError(MnemogramError):
    """A person asked for something that cannot be done. The message is for them, in their language."""


class LimitError(UsageError):
    """An allowance is used up."""
