"""The ways in: each drives the conversation contract."""
