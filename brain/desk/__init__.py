"""The desk: dialogues that need no language model."""
