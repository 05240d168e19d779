"""Whisper, run over a recording half a minute at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.media.causes import Cause, UnreadableError
from bot.media.limits import SAMPLE_RATE
from bot.media.whisper_filter import is_phantom
from memory import load_from_hub

_LONGEST = 30 * SAMPLE_RATE  # all that Whisper hears at once
_SHORTEST = 10 * SAMPLE_RATE  # enough to tell the language
_PAUSE = SAMPLE_RATE // 5
_NO_SPEECH = (
    0.6  # whisper-tiny gave 0.73 to 0.94 for six kinds of noise, and 0.06 to 0.46 for eight synthesised phrases
)
# Text that compresses this well is a loop, and is decoded again with more randomness. The ratio is transformers' own.
_LOOP_RATIO, _TEMPERATURES = 1.35, (0.0, 0.4, 0.8)


def transcribe(data: bytes, model: str) -> bytes:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    def load(local_files_only: bool) -> tuple[Any, Any]:
        return (
            WhisperProcessor.from_pretrained(model, local_files_only=local_files_only),
            WhisperForConditionalGeneration.from_pretrained(
                model, dtype=torch.float32, local_files_only=local_files_only
            ),
        )

    try:
        processor, whisper = load_from_hub(model, load)
    except (OSError, ValueError, TypeError):
        raise UnreadableError(Cause.NO_WHISPER_MODEL) from None
    torch.manual_seed(0)
    with torch.inference_mode():
        texts = [_hear(stretch, processor, whisper) for stretch in stretches(np.frombuffer(data, np.int16))]
    return " ".join(text for text in texts if not is_phantom(text)).encode()


def stretches(samples: NDArray[np.int16]) -> Iterator[NDArray[np.int16]]:
    """Cut where it is quietest, so that no word is split."""
    while len(samples) > _LONGEST:
        earliest = min(_LONGEST, len(samples) - _SHORTEST) - _SHORTEST
        loudness = samples[earliest : earliest + _SHORTEST].reshape(-1, _PAUSE).std(axis=1)
        cut = earliest + int(loudness.argmin()) * _PAUSE + _PAUSE // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


def _hear(samples: NDArray[np.int16], processor: Any, whisper: Any) -> str:
    import torch

    heard = processor(samples / np.float32(32_768), sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    config = whisper.generation_config
    first = whisper(heard, decoder_input_ids=torch.tensor([[config.decoder_start_token_id]])).logits[0, 0]
    if first.softmax(-1)[config.no_timestamps_token_id - 1] > _NO_SPEECH:  # that token's name differs between models
        return ""
    task = {}
    if config.is_multilingual:
        task = {"task": "transcribe", "language": max(config.lang_to_id, key=lambda tag: first[config.lang_to_id[tag]])}
    tokens = whisper.generate(heard, temperature=_TEMPERATURES, compression_ratio_threshold=_LOOP_RATIO, **task)
    return str(processor.batch_decode(tokens, skip_special_tokens=True)[0]).strip()
