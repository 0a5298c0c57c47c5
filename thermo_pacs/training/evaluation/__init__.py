"""The figures of the model cards, measured through the code that serves."""
