"""The contact engine: finding pairs and islands, the cone problem, forces and impacts."""
