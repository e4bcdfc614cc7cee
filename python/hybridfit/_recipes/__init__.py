"""From a model and a goal to a recipe, or to the next experiments."""
