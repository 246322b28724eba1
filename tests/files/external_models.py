"""Models whose weights are in another file, and what onnxruntime makes of them."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from oracle import parse


def weighted(weight=3.0, size=2):
    """Its `y` is [2*N,2] only if the tensor `target` is read."""
    model = parse(
        "(float[N,4] x) => (y) { t = Neg(target)  r = Reshape(x, t)  m = ReduceMax(w)  y = Mul(r, m) }"
    )
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, -2]), "target"))
    model.graph.initializer.append(numpy_helper.from_array(np.full(size, weight, np.float32), "w"))
    return model


def save_external(path, location="weights.bin", **options):
    """Does as onnx.save would, but replaces the data file."""
    model, data = weighted(**options), path.parent / location
    data.parent.mkdir(parents=True, exist_ok=True)
    with data.open("wb") as file:
        for tensor in model.graph.initializer:
            onnx.external_data_helper.set_external_data(tensor, location, file.tell(), len(tensor.raw_data))
            file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
    onnx.save(model, path)
    return path


def save_cached(root):
    """As Hugging Face's cache has it: the model and its data are links to blobs."""
    path, blobs = save_external(root / "snapshots" / "main" / "m.onnx"), root / "blobs"
    blobs.mkdir()
    for link, blob in (path, "1f3a"), (path.with_name("weights.bin"), "9bc0"):
        link.rename(blobs / blob)
        link.symlink_to(f"../../blobs/{blob}")
    return path


def weight_in_use(path):
    """Both onnx and onnxruntime must load the file, each under its own rules for paths."""
    model = onnx.load(path)
    session = onnxruntime.InferenceSession(path if path.suffix == ".onnx" else model.SerializeToString())
    return session.run(None, {"x": np.ones((1, 4), np.float32)})[0][0, 0]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
