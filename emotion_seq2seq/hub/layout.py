"""The folders of a published repository."""

EVALUATION = "evaluation"
EXPORT = "onnx"
SAFETY_FOLDER = "safety"
