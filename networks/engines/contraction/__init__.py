"""Summing a product of tensors, two at a time: finding an order, costing it and running it."""
