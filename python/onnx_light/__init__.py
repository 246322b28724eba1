"""Symbolic shape inference for ONNX; the interface is in `onnx_light.onnx_optim`."""
