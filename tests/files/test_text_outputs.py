"""A text format is written only where nothing is lost."""

import numpy as np
import onnx
import pytest
from external_models import contents, save_external, weighted
from onnx import helper, numpy_helper
from onnx_light.onnx_optim.shape_inference import infer_shapes, infer_shapes_path

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format")


def with_sparse_initializer(model):
    values, indices = (
        numpy_helper.from_array(np.ones(1, np.float32), "s"),
        numpy_helper.from_array(np.array([1])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))


CHANGES = {
    "sparse_initializer": with_sparse_initializer,
    "NodeProto.doc_string": lambda model: setattr(model.graph.node[0], "doc_string", "why"),
    "TensorProto.doc_string": lambda model: setattr(model.graph.initializer[0], "doc_string", "why"),
    "metadata_props": lambda model: model.graph.node[0].metadata_props.add(key="a", value="b"),
    "denotation": lambda model: setattr(model.graph.input[0].type, "denotation", "IMAGE"),
    "unknown fields": lambda model: model.graph.MergeFromString(b"\xf8\x07\x01"),
}


@pytest.mark.parametrize("extension", [".onnxtxt", ".json", ".textproto"])
@pytest.mark.parametrize("lost", CHANGES)
def test_what_would_be_lost_is_named(tmp_path, extension, lost):
    model, target = weighted(), tmp_path / f"out{extension}"
    CHANGES[lost](model)
    onnx.save(model, tmp_path / "m.onnx")
    if extension == ".onnxtxt" or lost == "unknown fields":
        with pytest.raises(ValueError, match=f"would lose .*{lost}"):
            infer_shapes_path(tmp_path / "m.onnx", target)
        assert list(contents(tmp_path)) == ["m.onnx"]
    else:
        infer_shapes_path(tmp_path / "m.onnx", target)
        assert onnx.load(target) == infer_shapes(model)


@pytest.mark.parametrize("extension", [".onnxtxt", ".json", ".textproto"])
@pytest.mark.parametrize("dtype", sorted(helper.get_all_tensor_dtypes() - {onnx.TensorProto.STRING}))
def test_weights_come_back_exactly_or_are_refused(tmp_path, extension, dtype):
    model, target = weighted(), tmp_path / f"out{extension}"
    weights = np.array([1, 1.2345678912345, 0, 1]).astype(helper.tensor_dtype_to_np_dtype(dtype))
    model.graph.initializer.append(numpy_helper.from_array(weights, "extra"))
    onnx.save(model, tmp_path / "m.onnx")
    try:
        infer_shapes_path(tmp_path / "m.onnx", target)
    except ValueError as error:
        assert (extension, "would lose" in str(error), target.exists()) == (".onnxtxt", True, False)
    else:
        assert numpy_helper.to_array(onnx.load(target).graph.initializer[-1]).tobytes() == weights.tobytes()


def test_a_printer_that_rounds_is_caught(tmp_path, monkeypatch):
    """As that of onnx before 1.23 does."""
    to_text = onnx.printer.to_text
    monkeypatch.setattr(
        onnx.printer, "to_text", lambda model: to_text(model).replace("0.1234567", "0.123457")
    )
    onnx.save(weighted(0.1234567), tmp_path / "m.onnx")
    with pytest.raises(ValueError, match="values of tensor 'w'"):
        infer_shapes_path(tmp_path / "m.onnx", tmp_path / "out.onnxtxt")


def test_a_refusal_leaves_no_copy_of_the_data(tmp_path):
    source = save_external(tmp_path / "a" / "m.onnx", "sub/weights.bin")
    source.write_bytes(source.read_bytes() + b"\xf8\x07\x01")
    with pytest.raises(ValueError, match="unknown fields"):
        infer_shapes_path(source, tmp_path / "out.json")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("extension", [".onnxtxt", ".textproto"])
def test_comments_are_not_deleted(tmp_path, extension):
    model, path = weighted(), tmp_path / f"m{extension}"
    model.producer_name = 'a "#" in a string is no comment'
    onnx.save(model, path)
    infer_shapes_path(path)
    first, rest = path.read_text().split("\n", 1)
    path.write_text(f"{first}\n# it's a note\n{rest}")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"comments.*line 2"):
        infer_shapes_path(path)
    assert contents(tmp_path) == before
    infer_shapes_path(path, tmp_path / f"out{extension}")
    assert onnx.load(tmp_path / f"out{extension}").producer_name == model.producer_name
