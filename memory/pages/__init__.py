"""Pages: all that is known of one person, pet or project, and when that enters a request."""
