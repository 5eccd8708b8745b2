"""The pages that move: the replay, and the table with its server."""
