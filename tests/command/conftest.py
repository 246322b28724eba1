import onnx
import pytest
from onnx_light.onnx_optim.command import main
from oracle import parse

OPEN = "(float[N] x) => (y, z) { r = Relu(x) [find] t = NonZero(r) y = Transpose(t) z = local.Mystery(x) }"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in a folder that has open.onnx, and returns the lines that it prints."""
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(OPEN), "open.onnx")

    def run(*words, status=0):
        assert main(words) == status
        printed = capsys.readouterr()
        return (printed.err or printed.out).splitlines()

    return run
