"""The frozen predictor: its features and networks, traced to ONNX and run by onnxruntime."""
