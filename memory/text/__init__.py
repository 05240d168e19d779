"""Pure functions over text in any language."""
