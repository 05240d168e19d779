"""Tells whether a model runs on the owner's own hardware, where it costs nothing, and whether it is a small one."""

import os
import re
from dataclasses import dataclass

import aiohttp
from pydantic import BaseModel, ValidationError

from bot.llm.providers import EMBEDDED_PREFIX, OLLAMA_PREFIX

LOCAL_PREFIXES = (EMBEDDED_PREFIX, OLLAMA_PREFIX, "ollama/", "lm_studio/", "llamafile/", "hosted_vllm/")
SMALL_BELOW = 7  # billions of parameters. Asked for events too, a 3B model copied every turn out as one
ASK_SECONDS = 3

# An address does not tell, since a proxy on this machine may lead to a paid provider. These are what llama.cpp,
# LM Studio and Ollama give as a model's `owned_by`.
_LOCAL_OWNERS = {"llamacpp", "organization_owner", "library"}
_SIZE = re.compile(r"(?<![a-z\d.])e?(?:(?P<billions>\d+(?:\.\d+)?)b|(?P<millions>\d{3}(?:\.\d+)?)m)(?![a-z\d])")


@dataclass(frozen=True, slots=True)
class Hosting:
    is_local: bool
    billions: float | None  # of parameters

    @property
    def is_small(self) -> bool:
        """A local model of unknown size is taken to be small, as most are."""
        return self.billions < SMALL_BELOW if self.billions else self.is_local


class _Size(BaseModel):
    n_params: int = 0
    parameter_size: str = ""


class _Listed(BaseModel):
    id: str = ""
    name: str = ""
    owned_by: str = ""
    meta: _Size | None = None  # llama.cpp's
    details: _Size = _Size()  # Ollama's


class _Listing(BaseModel):
    data: list[_Listed] = []  # in OpenAI's format
    models: list[_Listed] = []  # in Ollama's


def hosting_by_name(model: str) -> Hosting:
    return Hosting(model.startswith(LOCAL_PREFIXES), _billions(model))


async def hosting_by_server(model: str, base: str | None, key: str | None) -> Hosting | None:
    """Ask the model's server for what the name does not say. None if the server is down."""
    named, (prefix, _, name) = hosting_by_name(model), model.partition("/")
    try:
        if model.startswith(OLLAMA_PREFIX) and not named.billions:
            base = base or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
            for listed in (await _listing(f"{base}/api/tags", key)).models:
                if listed.name in (name, f"{name}:latest"):
                    return Hosting(True, _billions(listed.details.parameter_size))
        if prefix == "openai" and base:
            served = (await _listing(f"{base}/models", key)).data
            for listed in served:
                # With one model loaded, llama.cpp answers to any name.
                if listed.owned_by in _LOCAL_OWNERS and (len(served) == 1 or listed.id in (name, f"{name}:latest")):
                    counted = listed.meta.n_params / 1e9 if listed.meta else None
                    return Hosting(True, counted or named.billions or _billions(listed.id))
    except aiohttp.ClientConnectorError:
        return None
    return named


async def _listing(url: str, key: str | None) -> _Listing:
    """Empty if the server gives no such list."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(ASK_SECONDS), trust_env=True) as session,
            session.get(url, headers=headers, allow_redirects=False) as response,
        ):
            return _Listing.model_validate_json(await response.read())
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientError, TimeoutError, ValidationError):
        return _Listing()


def _billions(text: str) -> float | None:
    """The size in a name such as qwen3:8b or SmolLM2-135M."""
    if not (size := _SIZE.search(text.lower())):
        return None
    return float(size["billions"]) if size["billions"] else float(size["millions"]) / 1000
