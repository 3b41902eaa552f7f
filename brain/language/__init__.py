"""Parsers for what callers say, driven by a language pack."""
