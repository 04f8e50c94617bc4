"""What `sampling` runs: a network compiled to steps, each acting on many trials at once."""
