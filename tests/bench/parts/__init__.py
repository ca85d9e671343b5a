"""Each module gives TABLES, which bench.py measures and prints."""
