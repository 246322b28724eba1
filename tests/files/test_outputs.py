"""No output harms another file, and each output loads where it is put."""

import os
import signal
import stat

import numpy as np
import onnx
import pytest
from capped import capped, resource
from external_models import contents, save_cached, save_external, weight_in_use, weighted
from onnx_light.onnx_optim import symbolic_shape_infer
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes, infer_shapes_path
from oracle import parse, written_shapes

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 12345\n"
ONE_FILE = "--save_as_external_data", "--all_tensors_to_one_file"


def command(source, target):
    if main(["infer", str(source), "-o", str(target)]):
        raise SystemExit


def script(source, target, *flags):
    symbolic_shape_infer.main(["--input", str(source), "--output", str(target), *flags])


def external_script(source, target, *flags):
    script(source, target, *ONE_FILE, "--external_data_size_threshold", "0", *flags)


every_writer = pytest.mark.parametrize("write", [infer_shapes_path, command, script, external_script])


@pytest.fixture
def refusal(tmp_path, capsys):
    """Returns the message, once it has seen that no file has changed."""

    def attempt(write, *arguments):
        before = contents(tmp_path)
        with pytest.raises((PermissionError, SystemExit)) as raised:
            write(*arguments)
        assert contents(tmp_path) == before
        return f"{raised.value}{capsys.readouterr().err}"

    return attempt


@every_writer
def test_nothing_is_written_through_a_link(tmp_path, refusal, write):
    cached, plain = save_cached(tmp_path), save_external(tmp_path / "plain.onnx")
    dangling = tmp_path / "dangling.onnx"
    dangling.symlink_to("absent")
    for source, target in (cached, cached), (plain, cached), (plain, dangling):
        message = refusal(write, source, target)
        assert "symbolic link" in message and "-o" in message
        assert target.is_symlink()


@every_writer
@pytest.mark.parametrize("name", ["m.onnx", "m.json"])
def test_a_read_only_file_stays(tmp_path, refusal, write, name):
    onnx.save(weighted(), tmp_path / name)
    (tmp_path / name).chmod(0o444)
    assert "read-only" in refusal(write, tmp_path / name, tmp_path / name)
    for _ in range(2):
        write(tmp_path / name, tmp_path / "out.onnx")
    assert weight_in_use(tmp_path / "out.onnx") == 3


@every_writer
@pytest.mark.parametrize("target", ["sub/weights.bin", "sub/../sub/weights.bin", "alias/weights.bin"])
def test_no_output_replaces_the_weights(tmp_path, refusal, write, target):
    source = save_external(tmp_path / "m.onnx", "sub/weights.bin")
    (tmp_path / "alias").symlink_to("sub")
    assert "weights in it" in refusal(write, source, tmp_path / target)


def test_nor_the_blob_behind_them(tmp_path, refusal):
    assert "weights in it" in refusal(infer_shapes_path, save_cached(tmp_path), tmp_path / "blobs" / "9bc0")


def holder(model, place):
    attribute = model.graph.node[0].attribute.add(name="extra")
    return {
        "attribute": lambda: attribute.t,
        "list": lambda: attribute.tensors.add(),
        "graphs": lambda: attribute.graphs.add().initializer.add(),
        "sparse": lambda: model.graph.sparse_initializer.add().indices,
        "function": lambda: model.functions.add(name="f").node.add().attribute.add().t,
        "training": lambda: model.training_info.add().algorithm.initializer.add(),
    }[place]()


@pytest.mark.parametrize("place", ["attribute", "list", "graphs", "sparse", "function", "training"])
def test_external_tensors_are_found_wherever_they_stand(tmp_path, refusal, place):
    def model(location):
        made = weighted(size=100)
        tensor = holder(made, place)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=location)
        return made

    source, target = tmp_path / "m.onnx", tmp_path / "out" / ("long" * 40 + ".onnx")
    source.write_bytes(model("d").SerializeToString())
    assert "weights in it" in refusal(infer_shapes_path, source, tmp_path / "d")
    (tmp_path / "d").write_text("mine")
    target.parent.mkdir()
    (target.parent / "d").write_text("another's")
    infer_shapes_path(source, target)
    assert onnx.load(target, load_external_data=False) == infer_shapes(model(f"{target.name}.1.data"))
    assert (target.parent / f"{target.name}.1.data").read_text() == "mine"


@every_writer
@pytest.mark.parametrize("folder", ["snapshots/main", "."])
def test_a_cached_model_gives_an_output_that_loads(tmp_path, write, folder):
    source, target = save_cached(tmp_path), tmp_path / folder / "out.onnx"
    blobs = contents(tmp_path / "blobs")
    write(source, target)
    assert weight_in_use(target) == 3
    assert written_shapes(onnx.load(target))["y"] == ("2*N", 2)
    assert contents(tmp_path / "blobs") == blobs


def test_a_cached_model_is_read_and_checked(tmp_path):
    source = save_cached(tmp_path)
    assert analyze(source).shape("y") == ("2*N", 2)
    assert main(["check", str(source)]) == 0


def test_a_link_out_of_the_cache_stays_refused(tmp_path, capsys):
    source = save_cached(tmp_path)
    (tmp_path / "blobs" / "9bc0").symlink_to((tmp_path / "blobs" / "9bc0").rename(tmp_path / "secret"))
    assert analyze(source).shape("y") != ("2*N", 2)
    assert main(["check", str(source)]) == 1
    assert "outside the model's folder" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="outside the model's folder"):
        script(source, tmp_path / "out.onnx")


def test_a_text_model_has_external_data_too(tmp_path):
    assert analyze(save_external(tmp_path / "m.json")).shape("y") == ("2*N", 2)


@every_writer
def test_what_was_private_stays_private(tmp_path, write):
    source = save_external(tmp_path / "a" / "m.onnx")
    for path in source.parent.iterdir():
        path.chmod(0o600)
    (tmp_path / "b").mkdir()
    write(source, tmp_path / "b" / "m.onnx")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "b").iterdir()} == {0o600}


@pytest.mark.parametrize("write", [infer_shapes_path, external_script])
@pytest.mark.parametrize("name", ["out.onnx", "öut.json"])
def test_reruns_leave_no_pile_of_copies(tmp_path, write, name):
    target = tmp_path / "b" / name
    target.parent.mkdir()
    for weight in 1, 2, 3, 3, 4, 5:
        write(save_external(tmp_path / "a" / "m.onnx", weight=weight), target)
        assert weight_in_use(target) == weight
        assert len(contents(target.parent)) <= 3


@pytest.mark.parametrize("name", ["kept.onnx", "kept.json"])
def test_a_copy_that_another_model_uses_is_kept(tmp_path, name):
    target, kept = tmp_path / "b" / "out.onnx", tmp_path / "b" / name
    target.parent.mkdir()
    (target.parent / "out.onnx.7.data").write_text("no copy of ours")
    for weight in range(1, 6):
        infer_shapes_path(save_external(tmp_path / "a" / "m.onnx", weight=weight), target)
        if weight == 2:
            infer_shapes_path(target, kept)
    assert (weight_in_use(target), weight_in_use(kept)) == (5, 2)
    assert (target.parent / "out.onnx.7.data").exists()


def peak_growth(work):
    def status(field):
        with open("/proc/self/status") as file:
            return int(dict(line.split(":", 1) for line in file)[field].split()[0]) << 10

    def measure():
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # resets the peak
        before = status("VmHWM")
        work()
        return status("VmHWM") - before

    return capped(measure)


def test_memory_does_not_grow_with_the_weights(tmp_path):
    size = 64 << 20
    source = save_external(tmp_path / "a" / "m.onnx", size=size // 4)
    model = onnx.load(source, load_external_data=False)
    for index in range(64):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.ones(size // 64, np.uint8), f"inline{index}")
        )
    onnx.save(model, source)
    target = save_external(tmp_path / "b" / "m.onnx")  # which takes the name of the data file
    for _ in range(2):
        assert peak_growth(lambda: infer_shapes_path(source, target)) < size // 2
    assert peak_growth(lambda: analyze(source)) < size // 2
    assert weight_in_use(target) == 3


@pytest.mark.parametrize("flags", [ONE_FILE[:1], (*ONE_FILE, "--external_data_location", "weights.bin")])
@pytest.mark.parametrize("room", [0, 3000, 6000, None])
def test_saving_as_external_data_in_place_is_atomic(tmp_path, monkeypatch, flags, room):
    monkeypatch.chdir(tmp_path)
    source = save_external(tmp_path / "m.onnx", size=1000)
    model = onnx.load(source, load_external_data=False)
    model.doc_string = "longer than the data " * 400
    onnx.save(model, source)
    before = contents(tmp_path)

    def work():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        if room is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            script("m.onnx", "m.onnx", *flags)
        except SystemExit as error:
            return str(error)

    failure = capped(work)
    assert weight_in_use(source) == 3
    if room is None:
        assert (failure, written_shapes(onnx.load(source))["y"]) == (None, ("2*N", 2))
    else:
        assert "too large" in failure
        assert sorted(os.listdir()) == sorted(before) and contents(tmp_path) == before


def test_an_external_location_stays_in_the_folder(tmp_path, refusal):
    source = save_external(tmp_path / "a" / "m.onnx")
    assert "outside" in refusal(external_script, source, source, "--external_data_location", "../weights.bin")


@pytest.mark.parametrize("name", ["m.onnx", "m.json"])
@pytest.mark.parametrize("read", [infer_shapes_path, analyze, lambda path: infer_shapes(path.read_bytes())])
@pytest.mark.parametrize("kind", ["Git LFS pointer", ".ort format", "not a valid ONNX model"])
def test_files_that_are_no_models_are_named(tmp_path, name, read, kind):
    import onnxruntime

    path = tmp_path / name
    path.write_bytes(LFS_POINTER if "LFS" in kind else b"<!DOCTYPE html><html>Not found</html>")
    if ".ort" in kind:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(tmp_path / "m.ort")
        onnxruntime.InferenceSession(weighted().SerializeToString(), options)
        (tmp_path / "m.ort").replace(path)
    with pytest.raises(ValueError, match=kind):
        read(path)


def test_a_producer_may_have_the_letters_of_an_ort_file():
    model = parse("(float[N] x) => (y) { y = Relu(x) }")
    model.producer_name = "ORTModule"
    assert model.SerializeToString()[4:8] == b"ORTM"
    assert analyze(model).shape("y") == ("N",)


def test_a_pointer_in_place_of_the_data_is_not_read_as_numbers(tmp_path):
    source = save_external(tmp_path / "m.onnx")
    (tmp_path / "weights.bin").unlink()
    without_data = analyze(source).values
    (tmp_path / "weights.bin").write_bytes(LFS_POINTER)
    assert analyze(source).values == without_data
