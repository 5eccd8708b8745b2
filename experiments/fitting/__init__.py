"""The parts of `fit`: comparing with a recording, searching, and calibrating."""
