"""Tracing the torch modules into ONNX graphs."""
