"""The providers that we recommend, and which of their models to use."""

import os
from dataclasses import dataclass

OLLAMA_PREFIX = "ollama_chat/"
EMBEDDER_PREFIX = "litellm:"
EMBEDDED_PREFIX = "local/"
EMBEDDED_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    variable: str
    model: str  # its default: what set-up writes, and what an owner gets who sets only the key
    transcriber: str | None = None
    key_prefixes: tuple[str, ...] = ()


PROVIDERS = (
    Provider(
        "Anthropic",
        "ANTHROPIC_API_KEY",
        "anthropic/claude-haiku-5-5",
        key_prefixes=("sk-ant-",),
    ),
    Provider(
        "OpenAI",
        "OPENAI_API_KEY",
        "openai/gpt-6-luna",
        transcriber="openai/gpt-transcribe",
        key_prefixes=("sk-proj-", "sk-svcacct-"),
    ),
    Provider(
        "Google Gemini",
        "GEMINI_API_KEY",
        "gemini/gemini-flash-lite-latest",
        key_prefixes=("AIza", "AQ."),
    ),
    Provider("OpenRouter", "OPENROUTER_API_KEY", "openrouter/deepseek/deepseek-v4-flash", key_prefixes=("sk-or-",)),
    Provider("DeepSeek", "DEEPSEEK_API_KEY", "deepseek/deepseek-flash"),
    Provider(
        "Groq",
        "GROQ_API_KEY",
        "groq/openai/gpt-oss-120b",
        transcriber="groq/whisper-large-v3-turbo",
        key_prefixes=("gsk_",),
    ),
    Provider(
        "Mistral",
        "MISTRAL_API_KEY",
        "mistral/mistral-small-latest",
        transcriber="mistral/voxtral-mini-transcribe-latest",
    ),
)


def model_for_key() -> str | None:
    return next((provider.model for provider in PROVIDERS if os.environ.get(provider.variable)), None)
