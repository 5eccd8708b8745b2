"""The model language, scenarios, computed motions and errors."""
