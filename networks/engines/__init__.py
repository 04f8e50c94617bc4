"""Methods for networks whose neurons share noise. Each maps a model to raw probabilities."""
