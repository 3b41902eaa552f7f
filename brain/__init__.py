"""Text in, text out: the conversation contract, language and the desk."""
