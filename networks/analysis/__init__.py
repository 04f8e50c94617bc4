"""Analysis: whose noise matters, and how the answer varies with the network."""
