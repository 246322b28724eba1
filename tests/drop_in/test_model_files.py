import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx.checker import ValidationError
from onnx_light.onnx_optim.shape_inference import infer_shapes, infer_shapes_path

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format")

TEXT = """<ir_version: 10, opset_import: ["" : 21]>
g (float[N,4] x) => (y) {
  flat = Reshape(x, target)
  y = Mul(flat, w)
}"""
EXTENSIONS = [".onnx", ".onnxtxt", ".json", ".textproto"]


def make_model(weight=3.0):
    model = onnx.parser.parse_model(TEXT)
    model.graph.initializer.append(numpy_helper.from_array(np.array([-1, 2]), "target"))
    model.graph.initializer.append(numpy_helper.from_array(np.full(2, weight, np.float32), "w"))
    return model


def save_external(path, location="weights.bin", weight=3.0):
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(make_model(weight), path, save_as_external_data=True, location=location, size_threshold=0)
    return path


def output_dims(model):
    return [d.dim_param or d.dim_value for d in model.graph.output[0].type.tensor_type.shape.dim]


def weight_in_use(path):
    session = onnxruntime.InferenceSession(onnx.load(path).SerializeToString())
    return session.run(None, {"x": np.ones((1, 4), np.float32)})[0][0, 0]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("source", EXTENSIONS)
@pytest.mark.parametrize("target", EXTENSIONS)
def test_formats_go_by_extension(tmp_path, source, target):
    onnx.save(make_model(0.1234567), tmp_path / f"in{source}")
    infer_shapes_path(tmp_path / f"in{source}", tmp_path / f"out{target}")
    assert output_dims(onnx.load(tmp_path / f"out{target}")) == ["2*N", 2]
    assert weight_in_use(tmp_path / f"out{target}") == np.float32(0.1234567)


@pytest.mark.parametrize("extension", EXTENSIONS[1:])
def test_text_as_windows_saves_it(tmp_path, extension):
    plain, path = tmp_path / f"plain{extension}", tmp_path / f"mon modèle{extension.upper()}"
    onnx.save(make_model(), plain)
    path.write_text(plain.read_text(), encoding="utf-8-sig", newline="\r\n")
    infer_shapes_path(path)
    assert output_dims(onnx.load(path.replace(plain))) == ["2*N", 2]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.onnx", make_model().SerializeToString()[:40], "not a valid ONNX model"),
        ("m.onnx", b"", "empty"),
        ("m.json", b"", "empty"),
        ("m.json", b"{}", "no graph"),
        ("m.json", b'{"graph": [', "json"),
        ("m.pbtxt", b"graph {" + b"node { attribute { g {" * 2000, "textproto"),
        ("m.onnxtxt", TEXT[:-9].encode(), "line: 4"),
        ("m.onnxtxt", TEXT.replace("4", "9" * 30).encode(), "onnxtxt"),
        ("m.onnxtxt", TEXT.encode("utf-16"), "UTF-8"),
        ("m.onnxtxt", TEXT.encode("utf-16-le"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_content_is_named_and_left_alone(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValidationError, match=f"{name}.*{cause}") as raised:
        infer_shapes_path(tmp_path / name)
    assert isinstance(raised.value, ValueError)
    assert names_in(tmp_path) == [name]
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("name", ["absent.onnx", "absent.json", "."])
def test_path_without_a_file(tmp_path, name):
    with pytest.raises(ValidationError):
        infer_shapes_path(tmp_path / name)


@pytest.mark.parametrize("name", ["out.onnx", "out.json"])
def test_missing_output_folder(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        infer_shapes_path(save_external(tmp_path / "m.onnx"), tmp_path / "absent" / name)
    assert names_in(tmp_path) == ["m.onnx", "weights.bin"]


@pytest.mark.parametrize("location", ["weights.bin", "sub/weights.bin"])
@pytest.mark.parametrize("name", ["out.onnx", "out.json", "weights.bin"])
def test_external_data_comes_along(tmp_path, location, name):
    source = save_external(tmp_path / "a" / "m.onnx", location)
    (tmp_path / "b").mkdir()
    for _ in range(2):
        infer_shapes_path(source, tmp_path / "b" / name)
    assert len(names_in(tmp_path / "b")) == 2
    assert output_dims(onnx.load(tmp_path / "b" / name)) == ["2*N", 2]
    assert weight_in_use(tmp_path / "b" / name) == 3


def test_data_of_another_model_is_kept(tmp_path):
    source = save_external(tmp_path / "a" / "m.onnx")
    other = save_external(tmp_path / "b" / "other.onnx", weight=5.0)
    infer_shapes_path(source, tmp_path / "b" / "m.onnx")
    assert (weight_in_use(tmp_path / "b" / "m.onnx"), weight_in_use(other)) == (3, 5)


def test_failed_write_leaves_no_data_behind(tmp_path):
    (tmp_path / "b" / "m.onnx").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        infer_shapes_path(save_external(tmp_path / "a" / "m.onnx", "sub/w"), tmp_path / "b" / "m.onnx")
    assert names_in(tmp_path / "b") == ["m.onnx"]


def test_absent_data_is_no_error(tmp_path):
    source = save_external(tmp_path / "a" / "m.onnx")
    (tmp_path / "a" / "weights.bin").unlink()
    infer_shapes_path(source, tmp_path / "out.onnx")
    assert names_in(tmp_path) == ["a", "out.onnx"]


def test_data_outside_the_folder_is_neither_read_nor_copied(tmp_path):
    source = save_external(tmp_path / "a" / "m.onnx")
    data = tmp_path / "a" / "weights.bin"
    data.symlink_to(data.rename(tmp_path / "elsewhere"))
    (tmp_path / "b").mkdir()
    with pytest.warns(UserWarning, match="outside the model's folder"):
        infer_shapes_path(source, tmp_path / "b" / "m.onnx")
    assert names_in(tmp_path / "b") == ["m.onnx"]
    assert "2*N" not in output_dims(onnx.load(tmp_path / "b" / "m.onnx", load_external_data=False))


def test_binary_files_need_no_import_of_onnx(tmp_path):
    onnx.save(make_model(), tmp_path / "m.onnx")
    (tmp_path / "b").mkdir()
    script = """
import sys
from onnx_light.onnx_optim import _core, _files
print(_files.infer_file(*sys.argv[1:], _core.Settings()), {"onnx", "numpy"} & set(sys.modules))"""
    command = [sys.executable, "-c", script, tmp_path / "m.onnx", tmp_path / "b" / "m.onnx"]
    assert subprocess.check_output(command, text=True).strip() == "(2, 0, 0) set()"


def test_a_model_in_memory_may_be_over_2_gb():
    model = make_model()
    weights = bytes(2**27)
    for index in range(17):
        model.graph.initializer.add(name=f"big{index}", data_type=2, dims=[len(weights)], raw_data=weights)
    result = infer_shapes(model)
    assert output_dims(result) == ["2*N", 2]
    assert result.graph.initializer[-1].raw_data == weights
