"""Train the factory model on the cities of `data/train`, and on nothing else."""
