"""Notes: titled texts with versions, and which of them a message is about."""
