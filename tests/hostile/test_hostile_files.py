"""Writes that fail leave the original whole, and no model makes us read outside its folder."""

import errno
import os
import signal
import stat
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from capped import Died, capped, memory_in_use, resource
from onnx_light.onnx_optim import expressions
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.shape_inference import InferenceError, analyze, infer_shapes, infer_shapes_path
from oracle import parse, written_shapes

NOBODY = 65534
EXTENSIONS = [".onnx", ".json"]
TARGET = np.array([-1, 2]).tobytes()


def save(path):
    model = parse("(float[N,4] x) => (y) { y = Transpose(x) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(10_000, np.float32), "weight"))
    onnx.save(model, path)
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_at_most(size, path, on_excess):
    signal.signal(signal.SIGXFSZ, on_excess)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    infer_shapes_path(path)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_full_disk(tmp_path, extension, share):
    path = save(tmp_path / f"m{extension}")
    before = contents(tmp_path)
    with pytest.raises(OSError, match=path.name) as raised:
        capped(lambda: write_at_most(int(share * path.stat().st_size), path, signal.SIG_IGN))
    assert raised.value.errno == errno.EFBIG
    assert contents(tmp_path) == before


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_killed_in_the_middle_of_the_write(tmp_path, extension):
    path = save(tmp_path / f"m{extension}")
    path.chmod(0o600)
    before = path.read_bytes()
    with pytest.raises(Died, match=f"status {-signal.SIGXFSZ}"):
        capped(lambda: write_at_most(10_000, path, signal.SIG_DFL))
    assert path.read_bytes() == before
    assert {stat.S_IMODE(left.stat().st_mode) for left in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_read_only_folder(extension):
    def work():
        infer_shapes_path(path, elsewhere)  # imports what it needs while it may
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        infer_shapes_path(path)

    # Unlike pytest's folders, this one can be opened to other users.
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as other:
        path, elsewhere = save(Path(name, f"m{extension}")), Path(other, f"m{extension}")
        before = contents(path.parent)
        path.chmod(0o666)
        path.parent.chmod(0o555)
        with pytest.raises(PermissionError, match=path.name):
            capped(work)
        assert contents(path.parent) == before


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755], ids=oct)
def test_permissions_and_owner_are_kept(tmp_path, extension, mode):
    path = save(tmp_path / f"m{extension}")
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    path.chmod(mode)
    before = path.stat()
    infer_shapes_path(path)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert written_shapes(onnx.load(path))["y"] == (4, "N")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_pipe_is_neither_waited_for_nor_replaced(tmp_path, extension):
    pipe = tmp_path / f"pipe{extension}"
    os.mkfifo(pipe)
    with pytest.raises(ValueError, match=pipe.name):
        capped(lambda: infer_shapes_path(pipe, tmp_path / "out.onnx"))
    with pytest.raises(OSError, match=pipe.name):
        capped(lambda: infer_shapes_path(save(tmp_path / "m.onnx"), pipe))
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    "name",
    ["mon modèle (1).ONNX", "模型.Json", "-m", "caf\udce9.onnx", "n" * 250 + ".onnx"],
    ids=lambda name: ascii(name[:20]),
)
def test_paths_as_people_name_them(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    plain = Path("m.json" if name.endswith(".Json") else "m.onnx")
    save(plain).rename(name)
    assert main(["infer", "--", name]) == 0
    assert analyze(name).shape("y") == (4, "N")
    assert written_shapes(onnx.load(Path(name).rename(plain)))["y"] == (4, "N")


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with the same data inside it, beside it and behind links."""
    folder = tmp_path / "model"
    for place in folder, folder / "sub", tmp_path / "model-secret", tmp_path / "out":
        place.mkdir()
    for place in folder, tmp_path, tmp_path / "model-secret":
        (place / "data").write_bytes(TARGET)
    for name, target in {"near": "data", "far": "../data", "up": "..", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    return folder


def shape_with_data_at(folder, location, output, offset="0"):
    model = parse("(float[N,4] x) => (y) { y = Reshape(x, target) }")
    target = model.graph.initializer.add(name="target", data_type=onnx.TensorProto.INT64, dims=[2])
    target.data_location = onnx.TensorProto.EXTERNAL
    target.external_data.add(key="location", value="?" * len(location))
    target.external_data.add(key="offset", value=offset)
    (folder / "m.onnx").write_bytes(model.SerializeToString().replace(b"?" * len(location) or b"?", location))

    def work():
        warnings.simplefilter("ignore")
        infer_shapes_path(folder / "m.onnx", output)

    capped(work)
    return written_shapes(onnx.load(output, load_external_data=False))["y"]


@pytest.mark.parametrize("location", [b"data", b"near", b"sub/../data"])
def test_data_inside_the_folder_is_read(folder, location):
    assert shape_with_data_at(folder, location, folder / "m.onnx") == ("2*N", 2)


@pytest.mark.parametrize("output", ["model", "out"])
@pytest.mark.parametrize(
    "location",
    [
        *b"../data ../model-secret/data sub/../../data TOP/data far up/data loop pipe sub . \xff".split(),
        *(b"data\0x", b"", b"d" * 5000),
    ],
    ids=lambda location: ascii(location[:20]),
)
def test_other_data_is_neither_read_nor_copied(folder, location, output):
    location = location.replace(b"TOP", bytes(folder.parent))
    assert shape_with_data_at(folder, location, folder.parent / output / "m.onnx") == ("unk__0", "unk__1")
    assert set(contents(folder.parent / "out")) <= {"m.onnx"}


@pytest.mark.parametrize("offset", ["1", "17", "-8", "x", str(2**64 - 1), str(2**64)])
def test_data_past_the_end_is_not_read(folder, offset):
    assert shape_with_data_at(folder, b"data", folder / "m.onnx", offset) == ("unk__0", "unk__1")


def test_threads_infer_at_once(tmp_path):
    def work(index):
        # Long enough for the GIL to be released.
        nodes = " ".join(f"v{i + 1} = Concat<axis = 0>(v{i}, v0)" for i in range(300 + index))
        model = parse(f"(float[N{index}] v0) => (y) {{ {nodes} y = Relu(v{300 + index}) }}")
        path = tmp_path / f"{index}.onnx"
        onnx.save(model, path)
        infer_shapes_path(path)
        infer_shapes_path(tmp_path / "shared.onnx")
        results = infer_shapes(model), onnx.load(path)
        return {analyze(model).shape("y"), *(written_shapes(result)["y"] for result in results)}

    save(tmp_path / "shared.onnx")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(100))) == [{(f"{301 + i}*N{i}",)} for i in range(100)]
    assert written_shapes(onnx.load(tmp_path / "shared.onnx"))["y"] == (4, "N")


def test_memory_stays_flat(tmp_path):
    good = parse("(float[ABCDEF,4] x) => (y) { f = Flatten<axis = 0>(x) y = NonZero(f) }").SerializeToString()
    bad = good.replace(b"axis", b"perm").replace(b"NonZero", b"Reshape")
    path = save(tmp_path / "m.onnx")

    def call(index):
        """Each call has a name that no earlier one had."""
        name = f"n{index:05x}"
        infer_shapes(good.replace(b"ABCDEF", name.encode()))
        expressions.simplify_expression(f"({name}+1)*({name}-1)")
        if index % 10 == 0:
            assert analyze(path).evaluate({"N": index})["y"] == (4, index)
            for refused in bad, good[:20]:
                with pytest.raises((InferenceError, ValueError)):
                    infer_shapes(refused, strict_mode=True)

    def growth():
        for index in range(110_000):
            call(index)
            if index == 10_000:
                start = memory_in_use("resident"), len(os.listdir("/proc/self/fd"))
        return memory_in_use("resident") - start[0], len(os.listdir("/proc/self/fd")) - start[1]

    memory, descriptors = capped(growth)
    assert memory < 2 << 20
    assert descriptors == 0
