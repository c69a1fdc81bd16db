"""The archive, stable tags and the model file."""
