"""The subcommands' options. Each imports what it needs when called, to keep --help quick."""
