"""Audio to turns and back."""
