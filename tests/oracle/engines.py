"""Our engine and its peers, each as a function from a ModelProto to an annotated one."""

from collections.abc import Callable

import onnx

Engine = Callable[[onnx.ModelProto], onnx.ModelProto]


def ours(model, **options):
    from onnx_light.onnx_optim.shape_inference import infer_shapes

    return infer_shapes(model, **options)


def onnx_own(model, **options):
    return onnx.shape_inference.infer_shapes(model, data_prop=True, **options)


def onnxruntime_script(model):
    """Its entry point raises when a shape stays open; run by steps, it is credited with the rest."""
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    script = SymbolicShapeInference(2**31 - 1, auto_merge=True, guess_output_rank=False, verbose=0)
    script._preprocess(model)
    while script.run_ and not script._infer_impl():
        pass
    script._update_output_from_vi()
    return script.out_mp_


def onnx_shape_inference(model):
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    graph = infer_symbolic_shapes(onnx_ir.from_proto(model), warn_on_missing=False)
    return onnx_ir.to_proto(graph)


ENGINES: dict[str, Engine] = {
    "onnx-light": ours,
    "onnx": onnx_own,
    "onnxruntime": onnxruntime_script,
    "onnx-shape-inference": onnx_shape_inference,
}
