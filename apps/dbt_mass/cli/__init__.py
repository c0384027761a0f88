"""The command line: one module a command. Each imports the heavy parts only when it runs."""
