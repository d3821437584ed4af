"""This package is the command line. To start quickly, a command imports only when it runs."""
