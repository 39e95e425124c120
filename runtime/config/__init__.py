"""The config file, and the files that it names."""
