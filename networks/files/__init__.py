"""Networks and tables on disk."""
