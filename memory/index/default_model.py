"""Compiles the default embedding model without torch, in little memory.

The model is a plain BERT, so its ONNX graph is written here directly, and its weights go from file to file a tensor
at a time. The tests compare the result with what sentence-transformers computes.

ibm-granite/granite-embedding-97m-multilingual-r2 is not the default because it recalls no better overall, its
tokenizer alone takes 115 MB, and its vectors suffer in int8.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import sentencepiece
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from memory.index import models
from memory.options import DEFAULT_EMBEDDER

WEIGHTS = "model.safetensors"
SENTENCEPIECE = "sentencepiece.bpe.model"
TOKENIZER = "tokenizer.json"
FILES = [WEIGHTS, SENTENCEPIECE, TOKENIZER, "config.json", "sentence_bert_config.json"]
ROWS_AT_ONCE = 10_000  # 15 MB, of the word table's 384 MB
# Half of int8's range. With all of it, sums overflow on CPUs without VNNI.
MATRIX_RANGE = 64
TABLE_RANGE = 127
PAGE = 4096  # onnxruntime maps aligned weights from the file, so only the words in use take memory
RUNTIME = "com.microsoft"  # the domain of onnxruntime's own operators


def download() -> Path:
    """Fetch the model's files, and return their folder."""
    paths = [Path(hf_hub_download(DEFAULT_EMBEDDER, file)) for file in FILES]
    return paths[0].parent


def compile_model(source: Path, folder: Path) -> None:
    write_tokenizer(source, folder)
    config = json.loads((source / "config.json").read_bytes())
    with (folder / f"{models.ENCODER}.data").open("wb") as data:
        encoder = Bert(source / WEIGHTS, config, data)
        encoder.save(folder / models.ENCODER, "input_ids", TensorProto.INT64, encoder.encode("input_ids"))
    pooling = Graph()
    mean = pooling.node("ReduceMean", "states", axes=[1], keepdims=0)
    pooling.save(folder / models.POOLING, "states", TensorProto.FLOAT, pooling.node("LpNormalization", mean))


def write_tokenizer(source: Path, folder: Path) -> None:
    vocabulary = json.loads((source / TOKENIZER).read_bytes())["model"]["vocab"]
    ids = {piece: number for number, (piece, _) in enumerate(vocabulary)}
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(source / SENTENCEPIECE))
    piece_ids = [ids[pieces.id_to_piece(number)] for number in range(len(pieces))]
    np.save(folder / models.PIECE_IDS, np.array(piece_ids, dtype=np.int32))
    shutil.copyfile(source / SENTENCEPIECE, folder / models.PIECES)
    recipe = models.Recipe(
        max_tokens=json.loads((source / "sentence_bert_config.json").read_bytes())["max_seq_length"],
        opening=[ids["<s>"]],
        closing=[ids["</s>"]],
    )
    (folder / models.RECIPE).write_text(recipe.model_dump_json(), encoding="utf-8")


class Graph:
    """An ONNX graph under construction. Values are known by their names."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: NDArray[Any]) -> str:
        return self.tensor(onnx.numpy_helper.from_array(values))

    def tensor(self, tensor: TensorProto) -> str:
        tensor.name = f"tensor_{len(self._tensors)}"
        self._tensors.append(tensor)
        return tensor.name

    def save(self, path: Path, argument: str, argument_type: int, result: str) -> None:
        inputs = [helper.make_tensor_value_info(argument, argument_type, None)]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, path.stem, inputs, outputs, self._tensors)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=8), path)


class Bert(Graph):
    """The graph from token ids to token states. Its int8 weights go to `data`. One text needs no attention mask."""

    def __init__(self, weights: Path, config: dict[str, Any], data: BinaryIO) -> None:
        super().__init__()
        self._weights = weights
        self._config = config
        self._data = data

    def encode(self, ids: str) -> str:
        states = self._norm("embeddings", self._words(ids), self._positions(ids))
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states)
        return states

    def _words(self, ids: str) -> str:
        name = "embeddings.word_embeddings.weight"
        quantized = (_quantized(rows, TABLE_RANGE) for rows in self._slices(name))
        table = self._write_weights(quantized, self._shape(name))
        scales = np.concatenate([_scales(rows, TABLE_RANGE) for rows in self._slices(name)])
        rows = self.node("Cast", self.node("Gather", table, ids), to=TensorProto.FLOAT)
        return self.node("Mul", rows, self.node("Gather", self.constant(scales[:, None]), ids))

    def _positions(self, ids: str) -> str:
        first_sentence = self._read("embeddings.token_type_embeddings.weight")[0]
        table = self.constant(self._read("embeddings.position_embeddings.weight") + first_sentence)
        return self.node("Slice", table, self.constant(np.zeros(1, np.int64)), self.node("Shape", ids, start=1))

    def _layer(self, name: str, states: str) -> str:
        parts = [self._linear(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *parts, num_heads=heads, domain=RUNTIME)
        projected = self._linear(f"{name}.attention.output.dense", attended)
        states = self._norm(f"{name}.attention.output", states, projected)
        wide = self.node("Gelu", self._linear(f"{name}.intermediate.dense", states), domain=RUNTIME)
        return self._norm(f"{name}.output", states, self._linear(f"{name}.output.dense", wide))

    def _linear(self, name: str, states: str) -> str:
        matrix = self._read(f"{name}.weight")
        stored = self._write_weights([_quantized(matrix, MATRIX_RANGE).T], matrix.T.shape)
        scales, bias = self.constant(_scales(matrix, MATRIX_RANGE)), self.constant(self._read(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", states, stored, scales, "", bias, domain=RUNTIME)

    def _norm(self, name: str, *summands: str) -> str:
        weight, bias = (self.constant(self._read(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        total = self.node("Add", *summands)
        return self.node("LayerNormalization", total, weight, bias, epsilon=self._config["layer_norm_eps"])

    def _write_weights(self, slices: Iterable[NDArray[np.int8]], shape: Sequence[int]) -> str:
        padding = -self._data.tell() % PAGE
        self._data.write(bytes(padding))
        start = self._data.tell()
        self._data.writelines(rows.tobytes() for rows in slices)
        tensor = TensorProto(data_type=TensorProto.INT8, dims=shape, data_location=TensorProto.EXTERNAL)
        place = {"location": Path(self._data.name).name, "offset": start, "length": self._data.tell() - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return self.tensor(tensor)

    def _read(self, name: str) -> NDArray[np.float32]:
        return np.concatenate(list(self._slices(name)))

    def _slices(self, name: str) -> Iterator[NDArray[np.float32]]:
        count = self._shape(name)[0]
        for start in range(0, count, ROWS_AT_ONCE):
            # Opened anew each time: what was read stays in memory until the file is closed.
            with safe_open(self._weights, "numpy") as file:
                yield file.get_slice(name)[start : min(start + ROWS_AT_ONCE, count)]

    def _shape(self, name: str) -> list[int]:
        with safe_open(self._weights, "numpy") as file:
            return list(file.get_slice(name).get_shape())


def _scales(rows: NDArray[np.float32], limit: int) -> NDArray[np.float32]:
    scales: NDArray[np.float32] = np.abs(rows).max(axis=1).clip(min=1e-12) / limit
    return scales


def _quantized(rows: NDArray[np.float32], limit: int) -> NDArray[np.int8]:
    """Each row as integers up to `limit`, in units of its scale."""
    return np.asarray(np.rint(rows / _scales(rows, limit)[:, None]), np.int8)
