"""`Classifier`, and the prediction, evaluation and export of saved models."""
