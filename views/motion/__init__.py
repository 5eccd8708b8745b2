"""What there is to see of a motion, as plain data that matplotlib or a browser then paints."""
