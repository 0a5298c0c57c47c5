"""Find, verify and run MONAI bundles with onnxruntime."""
