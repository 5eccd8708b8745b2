"""What an event is and when it comes: series, roots, guards, transitions and the schedule."""
