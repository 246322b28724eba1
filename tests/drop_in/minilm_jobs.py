"""Jobs of unchanged tools on all-MiniLM-L6-v2, for the tests and the benchmark. Each writes `target`."""

import numpy as np
import onnx
import onnx.utils
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# The output of the third of the six layers, whose name the optimizer keeps.
LAYER_OUTPUT = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def download():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", revision=REVISION)


def feeds(batch, length, seed=0):
    ids = np.random.default_rng(seed).integers(1000, 20000, (batch, length))
    return dict(zip(INPUTS, (ids, np.ones_like(ids), np.zeros_like(ids)), strict=True))


def pre_process(source, target):
    quantization.quant_pre_process(source, target)


def optimize(source, target):
    optimizer.optimize_model(str(source), "bert", 12, 384).save_model_to_file(str(target))


def to_float16(source, target):
    model = optimizer.OnnxModel(onnx.load(source))
    model.convert_float_to_float16()
    model.save_model_to_file(str(target))


def quantize_dynamic(source, target):
    quantization.quantize_dynamic(source, target)


class _Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self._samples = (feeds(2, 16, seed) for seed in range(4))

    def get_next(self):
        return next(self._samples, None)


def quantize_static(source, target):
    quantization.quantize_static(source, target, _Samples(), op_types_to_quantize=["MatMul"])


def extract(source, target):
    onnx.utils.extract_model(source, target, INPUTS, [LAYER_OUTPUT])
