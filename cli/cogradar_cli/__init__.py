"""The `cogradar` command."""
