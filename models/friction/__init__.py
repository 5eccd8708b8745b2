"""Laws of friction whose force follows from the slip and from states of their own.

Each is one module here. Coulomb's law is not among them: it sticks rigidly, so the solver has it.
"""

from importlib import import_module
from pkgutil import iter_modules

from .law import LAWS, Interface, Law, Response, find_law, friction_law

__all__ = ["LAWS", "Interface", "Law", "Response", "find_law", "friction_law"]

for _module in iter_modules(__path__):
    import_module(f".{_module.name}", __name__)
