"""The `chancalc` command: one module for each subcommand."""
