"""Lists, and the items that a person passes from their own memory to a shared one."""
