"""Diagrams of networks and results."""
