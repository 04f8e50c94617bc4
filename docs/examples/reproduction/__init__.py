"""The tables and figures that `thesis.py` writes."""
