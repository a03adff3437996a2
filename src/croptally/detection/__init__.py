"""ONNX inference: detectors, tiling and appearance embeddings."""
