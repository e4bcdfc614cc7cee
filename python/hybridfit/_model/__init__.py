"""A trained model: its predictions, its file and its exports."""
