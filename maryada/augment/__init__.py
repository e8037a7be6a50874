"""Data augmentation: generating training rows from existing ones, optionally guided by a model's attributions."""
