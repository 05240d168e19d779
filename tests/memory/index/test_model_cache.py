import asyncio
import errno
import json
import os
import signal
import subprocess
import sys

import pytest

from memory.errors import EmbedderError
from memory.hub import cache_path
from memory.index import model_cache
from memory.index.embedder import LocalEmbedder
from memory.index.model_cache import compile_once, load_model
from memory.index.models import CompiledModel, SentenceTransformerModel
from memory.options import DEFAULT_EMBEDDER

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "dog", "query", "passage", ":", "the", "flat"]
PROBES = (
    "Hi",
    "What's Ana's budget for the flat (v2)? Up to 90,000 a month; see ticket ZX-48113.",
    "У меня две кошки, и в субботу мы смотрим квартиру.",
    "我住在杭州，周末去看房子。",
    "Tôi bị dị ứng với các loại hạt 🙂\nZażółć  gęślą jaźń",
    "The viewing was moved again, because the owner is away. " * 80,
)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path / "hf"))
    return tmp_path / "hf" / "mnemogram"


@pytest.fixture
def tiny(tmp_path):
    """A model folder unlike the default: first-token pooling, prompts and WordPiece."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    folder = tmp_path / "tiny"
    config = BertConfig(
        vocab_size=len(WORDS), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    config.initializer_range = 0.3
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
    pipeline = SentenceTransformerModel(str(folder)).pipeline
    pipeline[1] = type(pipeline[1])(32, pooling_mode="cls")
    pipeline.prompts = {"query": "query: ", "document": "passage: "}
    pipeline.save(str(folder), create_model_card=False)
    return folder


async def test_another_model_runs_with_its_own_pooling_and_prompts(tiny, cache):
    from sentence_transformers import SentenceTransformer

    query, passage = SentenceTransformer(str(tiny)).encode(
        ["query: a cat", "passage: a cat"], normalize_embeddings=True
    )
    embedder = LocalEmbedder(str(tiny))
    assert await embedder.embed_query("a cat") == pytest.approx(query, abs=1e-5)
    assert (await embedder.embed_passages(["a cat"]))[0] == pytest.approx(passage, abs=1e-5)
    assert query @ passage < 0.999


def test_what_a_killed_compilation_left_is_removed(cache, monkeypatch):
    (cache / "model.draft-0").mkdir(parents=True)
    monkeypatch.setattr(subprocess, "run", lambda command, **_: None)
    compile_once(cache / "model")
    assert [path.name for path in cache.iterdir() if path.is_dir()] == ["model"]


async def test_a_wrong_name_gets_the_cause_and_the_cure(tmp_path, cache):
    (tmp_path / "config.json").write_text(json.dumps({}))
    with pytest.raises(EmbedderError, match=r"(?s)Cannot load the embedding model.*Set EMBEDDING_MODEL"):
        await LocalEmbedder(str(tmp_path)).load()


async def test_of_two_that_compile_at_once_one_does_the_work(cache, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    await asyncio.gather(*(asyncio.to_thread(compile_once, cache / "model") for _ in range(2)))
    assert len(commands) == 1
    assert (cache / "model").is_dir()


def test_the_default_model_is_compiled_without_torch_and_agrees_with_the_original(tmp_path):
    script = (
        "import sys, pathlib; sys.modules.update(torch=None, transformers=None, sentence_transformers=None);"
        "from memory.index.model_cache import main; main(pathlib.Path(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    original, compiled = SentenceTransformerModel(DEFAULT_EMBEDDER), CompiledModel(tmp_path)
    assert min(original.query(text) @ compiled.query(text) for text in PROBES) > 0.98
    assert min(original.passage(text) @ compiled.passage(text) for text in PROBES) > 0.98


def test_the_first_releases_cache_is_found(cache):
    assert cache_path(DEFAULT_EMBEDDER) == cache / "paraphrase-multilingual-MiniLM-L12-v2-29b8f30a5db2"


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGKILL, "(?s)lack of memory.*add swap"), (signal.SIGTERM, "died: Terminated")]
)
def test_a_killed_compiler_is_not_blamed_on_the_network(cache, tmp_path, monkeypatch, number, words):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho Downloading from huggingface.co >&2\nkill -{number.value} $$\n")
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(EmbedderError, match=words) as raised:
        load_model(DEFAULT_EMBEDDER)
    assert "huggingface" not in str(raised.value)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "No space left.*Set HF_HOME"),
        (MemoryError(), "MemoryError.*add swap"),
        (ModuleNotFoundError("No module named 'torch'"), "'torch'.*the extra `local`"),
        (ConnectionRefusedError(), "Check your connection.*reach huggingface.co"),
    ],
)
def test_a_failed_download_names_its_real_cause(cache, monkeypatch, capsys, cause, words):
    def download():
        raise OSError("Check your connection") from cause

    def run_here(command, **_):
        with pytest.raises(SystemExit) as ended:
            model_cache.main(command[-1])
        raise subprocess.CalledProcessError(ended.value.code, command, stderr=capsys.readouterr().err)

    monkeypatch.setattr("memory.index.default_model.download", download)
    monkeypatch.setattr(subprocess, "run", run_here)
    with pytest.raises(EmbedderError, match=f"(?s){words}"):
        load_model(DEFAULT_EMBEDDER)
