"""Measures of a whole run, such as a peak or a mean, with their exact derivatives."""
