"""The ATen node, against PyTorch itself."""

import onnx
import pytest
from one_node import model_of, strictly
from oracle import Run, Tensor, judge

torch = pytest.importorskip("torch")

SIZES = [{"N": n, "H": h, "W": w} for n, h, w in [(1, 4, 4), (2, 5, 9), (3, 8, 7), (2, 13, 6)]]
IMAGE = "float[N,4,H,W]"
CALLS = [
    ("embedding", "float[H,W]", "int64[N,2]"),
    ("bitwise_or", "int64[N,1,W]", "int64[H,1]"),
    ("numpy_T", "float[H,W]"),
    ("diagonal", IMAGE),
    *(("diagonal", IMAGE, offset, -1, 2) for offset in (-6, -1, 0, 2, 6)),
    *(
        (name, IMAGE, *rest)
        for name in ("max", "min")
        for rest in [(), (2, True), (-1, False), (1,), ("float[W]",)]
    ),
    *(("argmax", IMAGE, axis, keeps) for axis in (None, -2) for keeps in (False, True)),
    ("multinomial", "float[N,W]", 3, True),
    ("unfold", IMAGE, -1, 3, 2),
    *(("max_pool2d_with_indices", IMAGE, [3, 2], [2, 3], [1, 1], [1, 2], up) for up in (False, True)),
    ("max_pool2d_with_indices", "float[N,H,W]", [2]),
    *(("avg_pool2d", IMAGE, [3, 2], [], [1], up) for up in (False, True)),
    ("_adaptive_avg_pool2d", IMAGE, [2, 3]),
    ("native_group_norm", "float[2,4,3]", None, None, 2, 4, 3, 2, 0.5),
    ("upsample_nearest1d", "float[N,4,W]", [7], None),
    ("upsample_nearest2d", IMAGE, None, [2.0, 1.5]),
    ("upsample_nearest3d", "float[N,1,2,H,W]", [3, 4, 5], None),
    ("upsample_bicubic2d", IMAGE, None, False, [0.5, 3.0]),
]


def constant(name, argument):
    items = argument if isinstance(argument, list) else [argument]
    dtype = {bool: "bool", int: "int64", float: "double"}[type(items[0]) if items else int]
    length = f"[{len(items)}]" if items is argument else ""
    return f"{dtype}{length} {name} = {{{', '.join(str(item + 0) for item in items)}}}"


def tensor(declaration, sizes):
    dtype, dims = declaration.rstrip("]").split("[")
    return torch.ones([sizes.get(dim) or int(dim) for dim in dims.split(",")], dtype=getattr(torch, dtype))


def run(name, arguments, sizes):
    results = getattr(torch.ops.aten, name)(
        *(tensor(a, sizes) if isinstance(a, str) else a for a in arguments)
    )
    results = results if isinstance(results, tuple) else [results]
    to_onnx = onnx.helper.np_dtype_to_tensor_dtype
    return Run(
        sizes, {f"y{i}": Tensor(to_onnx(y.numpy().dtype), tuple(y.shape)) for i, y in enumerate(results)}
    )


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_matches_pytorch(call):
    name, *arguments = call
    runs = [run(name, arguments, sizes) for sizes in SIZES]
    given = {f"a{i}": argument for i, argument in enumerate(arguments) if argument is not None}
    inputs = ", ".join(f"{a} {key}" for key, a in given.items() if isinstance(a, str))
    constants = ", ".join(constant(key, a) for key, a in given.items() if not isinstance(a, str))
    names = ", ".join("_" if a is None else f"a{i}" for i, a in enumerate(arguments))
    node = f'{", ".join(runs[0].values)} = ATen<operator="{name}">({names})'
    judgement = judge(strictly(model_of(inputs, node, constants, "org.pytorch.aten")), runs)
    misses = judgement.having("wrong", "ranked", "unknown")
    assert not misses, judgement.explain(misses)
