"""Speech to text with a local Whisper."""

from dataclasses import replace
from importlib.util import find_spec

from bot.media import limits
from bot.media.causes import Cause
from bot.media.errors import MediaError
from bot.media.subprocesses import Parser, check_size, parse

# The stranger's file meets only the decoder, which is capped. Whisper gets plain samples, and the memory that the
# owner's model needs; it also needs the environment, to find and download that model.
_DECODER = Parser("bot.media.parsers.sound:decode")
_WHISPER = Parser(
    "bot.media.parsers.whisper:transcribe", memory=None, at_once=limits.WHISPERS_AT_ONCE, inherits_environment=True
)


def has_whisper() -> bool:
    return all(map(find_spec, ("av", "torch", "transformers")))


async def transcribe_locally(data: bytes, model: str) -> str:
    """What is said, in its own language; "" if nothing is. `model` is a hub name or a folder. Raises MediaError."""
    if not has_whisper():
        raise MediaError(Cause.NO_WHISPER)
    check_size(data)
    samples = await parse(_DECODER, data)
    if not samples:
        return ""
    duration = len(samples) / 2 / limits.SAMPLE_RATE
    whisper = replace(_WHISPER, seconds=limits.WHISPER_START_SECONDS + limits.WHISPER_SLOWDOWN * duration)
    return (await parse(whisper, samples, model=model)).decode()
