"""The benchmark of training against PyTorch."""
