"""The command line: arguments, tables and progress bars."""
