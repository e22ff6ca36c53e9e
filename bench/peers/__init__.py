"""The engines and libraries that tensorsched is timed against, besides ONNX Runtime."""
