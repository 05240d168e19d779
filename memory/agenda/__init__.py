"""What is coming: calendars, plans, reminders and yearly dates."""
