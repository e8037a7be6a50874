"""TF-IDF features and scikit-learn estimators, stored as plain arrays."""
