"""Reading, splitting and auditing labelled corpora. This package does not import torch."""
