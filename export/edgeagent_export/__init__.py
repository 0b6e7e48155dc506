"""Plain arrays in, checked ONNX out."""
