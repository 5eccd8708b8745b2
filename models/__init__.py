"""Physics, in SymPy. No numerics.

A model of many bodies uses the classes of ``stickslip.core.model`` directly: a ``Kind`` for each
kind of body, a ``Contact`` for each way in which bodies touch, and a ``Coupling`` for each force
between them. A contact gives only its gap, slip and coefficients; the engine finds the forces and
impulses. To offer the model in scenario files:

- Write ``read(tables) -> Scenario`` in a module under ``models/``. Check the tables with a subclass
  of ``core.tables.Table``, and cache the ``Model``, since compiled code is kept for each.
- Add one line to ``READERS`` in ``experiments/loading.py``.
- Put an example in ``experiments/catalogue/``. Its first comment line is its description.
"""
