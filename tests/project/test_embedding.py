"""Builds the program of docs/cpp.md against the installed package, and runs it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import onnx_light
import pytest

ROOT = Path(__file__).parents[2]
MODEL = """<ir_version: 10, opset_import: ["": 21, "my.domain": 1]>
graph (float[N,3] x) => (y) { y = my.domain.Double(x) }"""

pytestmark = pytest.mark.skipif(
    Path(onnx_light.__file__).is_relative_to(ROOT / "python") and not Path(onnx_light.get_include()).exists(),
    reason="onnx_light is imported from the source tree, which has no installed C++ package",
)


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_documented_consumer(tmp_path):
    page = (ROOT / "docs" / "cpp.md").read_text(encoding="utf-8")
    for language, name in (("cmake", "CMakeLists.txt"), ("cpp", "main.cc")):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1])
    package = run(sys.executable, "-m", "onnx_light", "--cmakedir").strip()
    build = tmp_path / "build"
    run("cmake", "-S", tmp_path, "-B", build, f"-Donnx_light_DIR={package}", "-DCMAKE_CXX_STANDARD=17")
    run("cmake", "--build", build)

    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "in.onnx")
    printed = run(build / "consumer", tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert printed.splitlines() == ["x [N,3]", "y [2*N,3]", "score [N,1]"]
    assert onnx.load(tmp_path / "out.onnx").graph.output[0].type.tensor_type.shape.dim[0].dim_param == "2*N"


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_constants_in_a_program_of_a_later_standard(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (tmp_path / "main.cc").write_text("""
        #include <onnx_light/onnx_optim/expressions.h>
        #include <onnx_light/onnx_optim/shape_inference.h>
        using namespace onnx_light::onnx_optim::expressions;
        const bool works_before_main = simplify_expression("+inf") == kDimInfinity;
        int main() {
          onnx::ModelProto model;
          const bool is_empty = model.producer_name().empty() && model.graph().name().empty();
          onnx_light::onnx_optim::InferShapes(model);
          return works_before_main && is_empty && std::get<std::string>(kDimInfinity) == "+inf" ? 0 : 1;
        }""")
    library = Path(onnx_light.get_cmake_dir()).parents[1] / "libonnx_optim.a"
    run(
        compiler,
        "-std=c++20",
        "-I",
        onnx_light.get_include(),
        tmp_path / "main.cc",
        library,
        "-o",
        tmp_path / "main",
    )
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_every_public_header_is_installed():
    def headers(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.h")}

    assert headers(Path(onnx_light.get_include())) == headers(ROOT / "cpp" / "include")


@pytest.mark.parametrize("ours_first", [True, False])
def test_beside_the_headers_of_onnx(tmp_path, ours_first):
    """onnx's wheel has its onnx_pb.h, but not the file that protoc makes, for which a few lines stand in."""
    (tmp_path / "onnx").mkdir()
    shutil.copy(Path(onnx.__file__).with_name("onnx_pb.h"), tmp_path / "onnx")
    (tmp_path / "onnx" / "onnx.pb.h").write_text("""
        #define ONNX_NAMESPACE onnx
        namespace onnx { class ONNX_API NodeProto {}; enum { TensorProto_DataType_FLOAT = 1 }; }""")
    include = Path(onnx_light.get_include())
    ours = [str(path.relative_to(include)) for path in sorted(include.rglob("*.h"))]
    ours.remove("onnx_light/onnx_optim/shapes/shape_traditionalml.h")  # its declarations need ONNX_API
    headers = [*ours, "onnx/onnx_pb.h"] if ours_first else ["onnx/onnx_pb.h", *ours]
    source = "".join(f"#include <{header}>\n" for header in headers)
    source += "static_assert(!std::is_same_v<ONNX_NAMESPACE::NodeProto, ONNX_LIGHT_NAMESPACE::NodeProto>);"
    (tmp_path / "main.cc").write_text(source)
    options = "-std=c++17", "-fsyntax-only", "-Wall", "-Werror", "-DONNX_LIGHT_NO_ONNX_ALIAS"
    run("c++", *options, "-I", include, "-I", tmp_path, tmp_path / "main.cc")
