"""What is sent to a chat model, and what comes back."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from memory import count_tokens


@dataclass(frozen=True, slots=True)
class Abilities:
    """All that is known of a model. `abilities.py` says where it comes from, and how it changes."""

    window: int  # tokens that a prompt may have
    answer: int = 0  # tokens kept for the answer, beside the window
    longest_reply: int = 2**20
    spare: int = 0  # tokens that a background reply gets beyond what was asked for, since thoughts count too
    tools: bool = False
    vision: bool = False
    search: bool = False
    schema: bool = True
    temperature: bool = True  # a reply with a schema may be asked for at 0
    efforts: tuple[str, ...] = ()  # values of `reasoning_effort`, least first
    thinking: bool = True  # in chat it may think as much as it does unasked
    cache_mark: str | None = None  # the field that marks a prefix to cache; most providers need none
    reasoning_field: str | None = "reasoning_content"  # where a tool call's reasoning goes back
    binds_reasoning: bool = False  # reasoning is refused if anything before it has changed since it was written
    opens_thought: bool = False  # its chat template writes <think>, so a stream starts in the middle of a thought
    blank_reasoning: bool = False  # beside tools, every earlier answer must have that field
    null_arguments: bool = False  # it sends null for optional arguments, and the provider checks the schema
    strict_tools: bool = False  # unless told otherwise, the provider makes every argument required
    search_tool: str | None = None  # search is a tool of this type, and not `web_search_options`
    responses_api: Literal["never", "to search", "always"] = "never"
    states_cost: bool = False


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]

    @cached_property
    def tokens(self) -> int:
        return count_tokens(json.dumps({"type": "function", "function": asdict(self)}))

    @property
    def optional(self) -> set[str]:
        return set(self.parameters.get("properties", ())) - set(self.parameters.get("required", ()))


@dataclass(slots=True)
class Reasoning:
    """What a model thought before a tool call. It goes back to that model with the call, and nowhere else."""

    model: str
    prefix: str = ""  # a digest of the request that it was written for
    text: str = field(default="", repr=False)
    blocks: dict[str, list[dict[str, Any]]] = field(default_factory=dict, repr=False)  # signed, by their field


@dataclass(slots=True)
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    reasoning: Reasoning | None = None


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: tuple[str, ...] = ()  # data URLs
    calls: tuple[ToolCall, ...] = ()
    answers: str | None = None  # the id of a tool call
    cached: bool = False  # the next request will repeat everything up to here


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    messages: tuple[Message, ...]
    tokens: int
    tools: tuple[ToolSpec, ...] = ()
    search: bool = False
    schema: Mapping[str, object] | None = None
    max_tokens: int | None = None
    background: bool = False  # nobody reads it as it comes, so the model should think as little as it can


@dataclass(frozen=True, slots=True)
class Usage:
    tokens: int
    cost: float = 0  # US dollars


@dataclass(slots=True)
class Reply:
    """Filled as the stream comes, so that it holds what came when the stream breaks or is stopped."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # the provider's own search: titles by address
    complete: bool = False
    out_of_room: bool = False
    thought: bool = False
