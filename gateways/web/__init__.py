"""The call page, with its browser calls and chats."""
