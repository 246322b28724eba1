"""The benchmark's models. Each is made or downloaded once, into a folder outside the repository."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from oracle import strip_annotations

CACHE = Path(os.environ.get("ONNX_LIGHT_BENCHMARK_CACHE", Path.home() / ".cache/onnx-light/benchmarks"))
# The commits of the pretrained models that are exported here.
REVISIONS = {
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}

Sizes = dict[str, int]
Inputs = dict[str, list[int | str]]

_TOKENS: Inputs = {"input_ids": ["batch", "seq"], "attention_mask": ["batch", "seq"]}
_IMAGE: Inputs = {"pixel_values": ["batch", 3, "height", "width"]}
_AUDIO: Inputs = {"input_values": ["batch", "samples"]}
_SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
_STAGES = {"depths": [1, 1, 1, 1], "hidden_sizes": [8, 16, 24, 32]}
_CONVOLUTIONS = {"conv_dim": [16] * 3, "conv_stride": [5, 2, 2], "conv_kernel": [10, 3, 2]}
_DECODER_LAYERS = 32

# One set of sizes for each run; the first is also the exporters' example.
SIZES: list[Sizes] = [
    {
        **{"batch": batch, "seq": seq, "past": past, "total": past + seq},
        **{"height": height, "width": width, "samples": 100 * height + width},
        **{"batch_size": batch, "sequence_length": seq},
    }
    for batch, seq, past, height, width in [(3, 7, 11, 96, 128), (1, 1, 4, 64, 64), (2, 18, 1, 77, 101)]
]


@dataclass(frozen=True)
class Architecture:
    """A class of transformers or a module of hard_models.py, with random weights."""

    name: str
    config: dict[str, Any]
    inputs: Inputs


ARCHITECTURES = {
    "bert": Architecture("BertModel", {**_SMALL, "vocab_size": 99}, _TOKENS),
    "resnet": Architecture("ResNetModel", {**_STAGES, "embedding_size": 8}, _IMAGE),
    "segformer": Architecture(
        "SegformerForSemanticSegmentation",
        {**_STAGES, "num_attention_heads": [1, 2, 2, 4], "decoder_hidden_size": 16},
        _IMAGE,
    ),
    "wav2vec2": Architecture("Wav2Vec2Model", {**_SMALL, **_CONVOLUTIONS}, _AUDIO),
    "gpt2": Architecture("GPT2LMHeadModel", {**_SMALL, "vocab_size": 99, "use_cache": False}, _TOKENS),
    "deberta": Architecture(
        "DebertaV2Model",
        {**_SMALL, "vocab_size": 99, "relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
        _TOKENS,
    ),
    "t5": Architecture(
        "T5EncoderModel", {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "vocab_size": 99}, _TOKENS
    ),
    "convnext": Architecture("ConvNextModel", _STAGES, _IMAGE),
    "mobilenet": Architecture("MobileNetV2Model", {"depth_multiplier": 0.25, "tf_padding": False}, _IMAGE),
    "llama32": Architecture(
        "LlamaForCausalLM",
        {**_SMALL, "vocab_size": 99, "num_hidden_layers": _DECODER_LAYERS, "num_key_value_heads": 2},
        {
            **_TOKENS,
            "attention_mask": ["batch", "total"],
            **{f"past_{i}": ["batch", 2, "past", 8] for i in range(2 * _DECODER_LAYERS)},
        },
    ),
}

HARD_ARCHITECTURES = {
    "swin": Architecture(
        "SwinModel", {"embed_dim": 8, "depths": [2, 2], "num_heads": [2, 2], "window_size": 5}, _IMAGE
    ),
    "efficientnet": Architecture(
        "EfficientNetModel", {"width_coefficient": 0.25, "depth_coefficient": 0.25, "hidden_dim": 320}, _IMAGE
    ),
    "longformer": Architecture(
        "LongformerModel", {**_SMALL, "vocab_size": 99, "attention_window": 4}, _TOKENS
    ),
    "conformer": Architecture("Wav2Vec2ConformerModel", {**_SMALL, **_CONVOLUTIONS}, _AUDIO),
    "chunks": Architecture("chunks", {}, _AUDIO),
    "greedy": Architecture("greedy", {}, {"input_ids": _TOKENS["input_ids"]}),
    "padded_unet": Architecture("padded_unet", {}, _IMAGE),
    "detector": Architecture("detector", {}, _IMAGE),
}


def torch_module(architecture: Architecture, **options: object) -> Any:
    import torch
    import transformers

    from .hard_models import MODULES

    class Flat(torch.nn.Module):
        """Takes and returns the cache as plain tensors."""

        def __init__(self) -> None:
            super().__init__()
            kind = getattr(transformers, architecture.name)
            self.model = kind(kind.config_class(**architecture.config, **options))
            # An export drops it, since no output needs it.
            if hasattr(self.model, "pooler") and "Bert" in architecture.name:
                self.model.pooler = None

        def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
            named, past = dict(zip(architecture.inputs, tensors[:2], strict=False)), tensors[2:]
            if not past:
                return (self.model(**named)[0],)
            cache: Any = transformers.DynamicCache()
            for index in range(len(past) // 2):
                cache.update(past[2 * index], past[2 * index + 1], index)
            logits = self.model(**named, past_key_values=cache)[0]
            return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    torch.manual_seed(0)
    return MODULES.get(architecture.name, Flat)().eval()


def example_inputs(architecture: Architecture, sizes: Sizes) -> tuple[Any, ...]:
    import torch

    return tuple(
        torch.ones(
            [sizes.get(str(dim), dim) for dim in dims],
            dtype=torch.int64 if name in _TOKENS else torch.float32,
        )
        for name, dims in architecture.inputs.items()
    )


def _export(architecture: Architecture, dynamo: bool) -> onnx.ModelProto:
    import torch

    module, example = torch_module(architecture), example_inputs(architecture, SIZES[0])
    axes = {
        name: {axis: dim for axis, dim in enumerate(dims) if isinstance(dim, str)}
        for name, dims in architecture.inputs.items()
    }
    options: dict[str, Any] = {"dynamic_axes": axes, "opset_version": 17}
    if dynamo:
        options = {"dynamic_shapes": (tuple(axes.values()),), "external_data": False, "verbose": False}
    path = CACHE / "export.tmp"
    with torch.no_grad():
        torch.onnx.export(module, example, path, input_names=list(axes), dynamo=dynamo, **options)
    model = onnx.load(path)
    path.unlink()
    for node in model.graph.node:  # stack traces, which outweigh the graph
        del node.metadata_props[:]
    return model


def _pipeline(last_step: str) -> onnx.ModelProto:
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import FloatTensorType
    from sklearn import ensemble, linear_model, neighbors, pipeline, preprocessing

    estimator = {
        "forest": ensemble.RandomForestClassifier(20, max_depth=6, random_state=0),
        "logistic": linear_model.LogisticRegression(),
        "neighbors": neighbors.KNeighborsRegressor(3),
    }[last_step]
    x = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    fitted = pipeline.make_pipeline(preprocessing.StandardScaler(), estimator).fit(x, x[:, :3].argmax(1))
    model: onnx.ModelProto = to_onnx(fitted, initial_types=[("x", FloatTensorType([None, 6]))])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    return model


def _minilm() -> onnx.ModelProto:
    from drop_in.minilm_jobs import download

    return onnx.load(download())


MAKERS: dict[str, Callable[[], onnx.ModelProto]] = {
    "minilm": _minilm,
    **{
        f"{name}_{exporter}": partial(_export, architecture, exporter == "dynamo")
        for name, architecture in ARCHITECTURES.items()
        for exporter in ("script", "dynamo")
    },
    **{f"sklearn_{step}": partial(_pipeline, step) for step in ("forest", "logistic", "neighbors")},
}
HARD_MAKERS = {
    name: partial(_export, architecture, False) for name, architecture in HARD_ARCHITECTURES.items()
}


def model_path(name: str) -> Path:
    """The file of one of MAKERS or HARD_MAKERS, without annotations."""
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(strip_annotations((MAKERS | HARD_MAKERS)[name]()).SerializeToString())
        unfinished.rename(path)
    return path


def load(name: str) -> onnx.ModelProto:
    return onnx.load(model_path(name))
