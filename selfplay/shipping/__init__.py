"""Trained players outside selfplay: as ONNX models, and as OpenSpiel policies."""
