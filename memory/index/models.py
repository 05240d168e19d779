"""The two ways to run an embedding model: the default one on onnxruntime, and any other on sentence-transformers."""

import threading
from pathlib import Path
from typing import Protocol

import numpy as np
from joblib import cpu_count
from pydantic import BaseModel

from memory.protocols import Vector

# The files of the compiled default model.
RECIPE = "recipe.json"
ENCODER = "encoder.onnx"
POOLING = "pooling.onnx"
PIECES = "pieces.model"
PIECE_IDS = "piece_ids.npy"


class Model(Protocol):
    """Any number of threads may call it."""

    symmetric: bool  # a text has one vector, whether it is a query or a passage

    def query(self, text: str) -> Vector: ...
    def passage(self, text: str) -> Vector: ...


class Recipe(BaseModel):
    """How a text's tokens become the compiled model's input."""

    max_tokens: int
    # The special tokens around every text.
    opening: list[int]
    closing: list[int]


class CompiledModel:
    """The default model as `default_model.py` compiles it, which needs no torch.

    It runs one text at a time. Batches would be no faster on a CPU, and int8 scales activations by the whole batch,
    so a text's vector would depend on its companions.
    """

    symmetric = True

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import sentencepiece

        onnxruntime.disable_telemetry_events()  # for a program that imported it before this package
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # they keep memory for each length of text
        providers = ["CPUExecutionProvider"]
        self._encoder = onnxruntime.InferenceSession(str(folder / ENCODER), options, providers=providers)
        self._pooling = onnxruntime.InferenceSession(str(folder / POOLING), options, providers=providers)
        self._recipe = Recipe.model_validate_json((folder / RECIPE).read_bytes())
        # These give the same ids as the model's tokenizer.json, in a fifth of the memory.
        self._pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / PIECES))
        self._piece_ids = np.load(folder / PIECE_IDS)

    def query(self, text: str) -> Vector:
        return self._embed(text)

    def passage(self, text: str) -> Vector:
        return self._embed(text)

    def _embed(self, text: str) -> Vector:
        recipe = self._recipe
        room = recipe.max_tokens - len(recipe.opening) - len(recipe.closing)
        tokens = self._piece_ids[self._pieces.encode(text.strip())[:room]].tolist()
        ids = np.array([[*recipe.opening, *tokens, *recipe.closing]], dtype=np.int64)
        # The graph that the first release left in the cache takes all three.
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [states, *_] = self._encoder.run(None, {node.name: inputs[node.name] for node in self._encoder.get_inputs()})
        [vectors] = self._pooling.run(None, {"states": states})
        vector: Vector = vectors[0]
        return vector


class SentenceTransformerModel:
    """A model from the hub or a folder, with the pooling and the prompts that it defines."""

    def __init__(self, name: str, local_files_only: bool = False) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(cpu_count(only_physical_cores=True))  # torch would ignore a container's limit
        self.pipeline = SentenceTransformer(name, device="cpu", local_files_only=local_files_only).float().eval()
        self.symmetric = not any(self.pipeline.prompts.values())
        self._lock = threading.Lock()  # one text takes every core, and the tokenizer is not safe among threads

    def query(self, text: str) -> Vector:
        with self._lock:
            return np.asarray(self.pipeline.encode_query(text, normalize_embeddings=True, show_progress_bar=False))

    def passage(self, text: str) -> Vector:
        with self._lock:
            return np.asarray(self.pipeline.encode_document(text, normalize_embeddings=True, show_progress_bar=False))
