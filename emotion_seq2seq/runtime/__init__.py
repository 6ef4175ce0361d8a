"""Running exported graphs on ONNX Runtime. Nothing here imports torch or transformers."""
