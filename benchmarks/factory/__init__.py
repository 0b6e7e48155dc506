"""Train the factory model with PyTorch, on `data/train` and `data/train-weather` and on nothing else."""
