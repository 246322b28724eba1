"""Symbolic shape inference for ONNX."""
