"""From a model to a result: the rules first, then an engine for what is left."""
