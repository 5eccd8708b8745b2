from .core.errors import ScenarioError as ScenarioError
from .core.errors import SolverError as SolverError
from .core.errors import StickslipError as StickslipError
from .core.scenario import Scenario as Scenario
from .experiments.simulation import simulate as simulate
from .experiments.simulation import simulate_many as simulate_many
from .storage.run import Run as Run
