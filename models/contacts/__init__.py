"""Rigid contacts with Coulomb friction, declared on a Lagrangian or Kane model."""
