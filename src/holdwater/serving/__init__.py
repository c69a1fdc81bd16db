"""A model behind HTTP, and in the form that MLflow loads."""
