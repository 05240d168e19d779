"""A Hugging Face chat model run in this process, a short step at a time. Everything here blocks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import llguidance
import llguidance.hf
import torch
from huggingface_hub import snapshot_download
from joblib import cpu_count
from tokenizers.decoders import DecodeStream
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, TokenizersBackend
from transformers.utils import logging

from memory import load_from_hub

MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"]  # repositories also hold ONNX copies
READ_STEP = 128  # prompt tokens read in one step, which is the longest that a chat call waits for a background one
WIDE_FROM = 4  # tokens in a step; with fewer, widening the weights took longer than it saved on AVX2
WIDE_ROWS = 256  # of a weight matrix widened at once; whole matrices, which miss the cache, were half as fast


@dataclass(frozen=True)
class Job:
    prompt: Sequence[int]
    max_tokens: int
    temperature: float = 0.0
    schema: Mapping[str, object] | None = None


@dataclass
class Prefix:
    """The tokens that the model has read, and its attention cache for them."""

    tokens: list[int] = field(default_factory=list)
    cache: DynamicCache = field(default_factory=DynamicCache)

    def keep_shared(self, prompt: Sequence[int]) -> int:
        """Drops all but what `prompt` starts with. Its last token is always read again, for the logits."""
        pairs = list(zip(self.tokens, prompt[:-1], strict=False))
        shared = next((at for at, (old, new) in enumerate(pairs) if old != new), len(pairs))
        if not shared:
            self.cache = DynamicCache()
        elif shared < len(self.tokens):
            self.cache.crop(shared - len(self.tokens))
        del self.tokens[shared:]
        return shared


class Decoder:
    def __init__(self, name: str) -> None:
        """Raises OSError or ValueError if `name` is neither a model on the hub nor a folder that holds one."""
        torch.set_num_threads(cpu_count(only_physical_cores=True))  # torch would ignore a container's limit
        folder = name if Path(name).is_dir() else load_from_hub(name, partial(_download, name))
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]  # loading takes only a moment
        tokenizer = AutoTokenizer.from_pretrained(folder)
        if not isinstance(tokenizer, TokenizersBackend) or not tokenizer.chat_template:
            raise ValueError("it is not a chat model with a tokenizer.json")
        self._tokenizer = tokenizer
        self._model = AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
        if not torch.cpu.get_capabilities().get("avx512_bf16"):
            _widen(self._model)
        self._vocabulary = llguidance.hf.from_tokenizer(self._tokenizer, n_vocab=self._model.config.vocab_size)
        ends = self._model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._markers = [token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special]
        self.window: int = self._model.config.max_position_embeddings

    def encode(self, messages: Sequence[tuple[str, str]]) -> list[int]:
        """The prompt for (role, text) pairs."""
        chat = [{"role": role, "content": self._as_text(text)} for role, text in messages]
        prompt = self._tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return list(self._tokenizer.encode(prompt, add_special_tokens=False))

    def write(self, job: Job, prefix: Prefix) -> Iterator[tuple[str, int]]:
        """Yields the new text and the count of new tokens after each step; both are empty while the prompt is read."""
        matcher = self._matcher(job.schema) if job.schema is not None else None
        text = DecodeStream(skip_special_tokens=True)
        unread = list(job.prompt[len(prefix.tokens) :])
        while len(unread) > READ_STEP:
            self._read(unread[:READ_STEP], prefix)
            del unread[:READ_STEP]
            yield "", 0
        left = job.max_tokens
        while left and not (matcher and matcher.is_stopped()):
            token = _choose(self._read(unread, prefix), job.temperature, matcher)
            if token in self._ends:
                return
            unread = [token]
            if matcher:
                matcher.consume_token(token)
                forced = matcher.compute_ff_tokens()[: left - 1]  # what the schema dictates is read in one step
                matcher.consume_tokens(forced)
                unread += forced
            left -= len(unread)
            yield "".join(text.step(self._tokenizer.backend_tokenizer, new) or "" for new in unread), len(unread)

    def _read(self, tokens: Sequence[int], prefix: Prefix) -> torch.Tensor:
        known, prefix.tokens = prefix.tokens, []  # a step that fails leaves the cache half written
        with torch.inference_mode():
            output = self._model(torch.tensor([tokens]), cache=prefix.cache, use_cache=True, logits_to_keep=1)
        prefix.tokens = [*known, *tokens]
        logits: torch.Tensor = output.logits[0, -1].float()
        return logits

    def _matcher(self, schema: Mapping[str, object]) -> llguidance.LLMatcher:
        # With free whitespace, a small model may write spaces for ever.
        grammar = llguidance.LLMatcher.grammar_from_json_schema(
            json.dumps(schema), overrides={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        )
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(f"The JSON schema cannot be enforced: {matcher.get_error()}")
        return matcher

    def _as_text(self, text: str) -> str:
        """Breaks the model's control tokens with a zero-width space, so that a message cannot end its own turn."""
        for marker in self._markers:
            text = text.replace(marker, f"{marker[0]}\u200b{marker[1:]}")
        return text


class _WideLinear(torch.nn.Module):
    """Keeps 16-bit weights, but multiplies in 32 bits, a block at a time.

    On a CPU without bfloat16 instructions, torch reads a prompt no faster than it writes. This is several times faster.
    """

    def __init__(self, narrow: torch.nn.Linear) -> None:
        super().__init__()
        self.narrow = narrow

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        if states.shape[-2] < WIDE_FROM:
            return self.narrow.forward(states)
        wide = states.float()
        blocks = [wide @ rows.float().T for rows in torch.split(self.narrow.weight, WIDE_ROWS)]
        return torch.cat(blocks, dim=-1).to(states.dtype)


def _download(name: str, local_files_only: bool) -> str:
    return snapshot_download(name, allow_patterns=MODEL_FILES, local_files_only=local_files_only)


def _widen(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, torch.nn.Linear) and child.bias is None and child.weight.dtype != torch.float32:
                setattr(parent, name, _WideLinear(child))


def _choose(logits: torch.Tensor, temperature: float, matcher: llguidance.LLMatcher | None) -> int:
    if matcher:
        allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
        logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
    return int(torch.multinomial((logits / temperature).softmax(-1), 1) if temperature else logits.argmax())
