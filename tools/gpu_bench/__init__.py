"""The benchmark on GPUs against eager PyTorch."""
