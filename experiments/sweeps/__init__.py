"""Many runs of one scenario: where to sample, how to run, and how to keep the results."""
