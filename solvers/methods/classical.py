"""SciPy's solvers, and the fixed-step ones, through `solve_ivp`.

`solve_ivp` compares an event function's sign only at the ends of steps, so it misses whatever
begins and ends within one. Here each step is therefore searched by the kernel, and the
integration ends at its first event.
"""

import inspect
import warnings
from array import array
from collections.abc import Callable
from functools import cache, partial
from math import inf, isfinite, ulp
from typing import Any

import numpy as np
from scipy import integrate

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.settings import Settings
from ..kernel.constants import Entry, Status
from ..registry import ADAPTIVE, STABILITY_EDGES, method_of
from ..runtime.library import assign
from ..runtime.system import System
from ..runtime.world import Halt, World
from .dense import polynomial
from .fixed.adams import Adams
from .fixed.multistep import LinearMultistep
from .fixed.newton import differences
from .flows import Flow, Linked, flow_of, memory_of, modes_of
from .jacobian import jacobian, positions
from .stiffness import StiffnessTest
from .tolerances import AbsoluteTolerances

HIGHEST_DEGREE = 12
"""Of a dense output. A user's solver is taken to have this one."""

STALE = 4
"""Radau gets a new Jacobian once its step has grown by this factor."""

HOPELESS = 10
"""A stiff run ends at once if it would need so many times its budget of steps."""

MULTISTEP = integrate.BDF, integrate.LSODA, Adams, LinearMultistep

REMEMBERED = 100
"""A multistep method is put back on its constraints only after so many steps. That restarts it, so
at every step it would never get beyond its starting method."""

EDGE = 1e-12
"""A guard that is this share of the time away counts as reached by a solver that gives up."""


class Driver:
    """Integrates from event to event. `drive` calls the kernel and empties its record."""

    def __init__(
        self,
        system: System,
        world: World,
        scenario: Scenario,
        settings: Settings,
        drive: Callable[[Entry], int],
    ) -> None:
        self.world, self._settings, self._drive = world, settings, drive
        self._system, self._scenario = system, scenario
        self._method = method_of(settings.solver)
        degrees = {getattr(integrate, name): degree for name, degree in ADAPTIVE.values()}
        self._degree = degrees.get(self._method, HIGHEST_DEGREE)
        self._coefficients = np.zeros((HIGHEST_DEGREE + 1, world.c.size))
        self._vector, self._rates = np.zeros((2, world.c.size))
        self._reached = self._vector.copy()
        self.evaluations, self.step_times = 0, array("d")
        self.counts = {"rejected": 0, "jacobians": 0, "factorisations": 0}
        self._solver: Any = None
        self._jacobian_step, self._first_step = 0.0, 0
        self._multistep = issubclass(self._method, MULTISTEP)
        self._times: list[float] = []
        self.stiffness = StiffnessTest(STABILITY_EDGES.get(settings.name, inf))
        self._to_the_end = True
        implicit = getattr(self._method, "needs_jacobian", "jac" in _keywords(self._method))
        self._atol = AbsoluteTolerances(settings, system, world.c.size, implicit=implicit)
        assign(world.step, coefficients=self._coefficients, vector=self._vector, rates=self._rates)

    def run(self) -> None:
        """To the end of the run, or to a `Halt`; the bodies are left where they got to."""
        c = self.world.c
        self._drive(Entry.FOLLOW)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="scipy")  # what matters fails the step too
            try:
                allowed = inf
                while c.outcome.status < Status.FINISHED:
                    if c.jumped:
                        self._reached = self._vector.copy()
                    remaining = (c.settings.duration - c.clock.now) - c.clock.now_low
                    self._to_the_end = remaining <= allowed
                    try:
                        self._integrate(min(remaining, allowed))
                        allowed = inf
                    except _TooLong:
                        allowed = 0.9 * self.world.step.allowed
            except Halt:
                self._vector[:] = self._reached
                self.world.call(Entry.RATES)
                raise

    def _integrate(self, length: float) -> None:
        flow = self._flow = flow_of(
            self.world, self._system, self._scenario, self._vector, self._rates
        )
        if not np.isfinite(self._reached).all():
            raise Halt("the state is not finite; check the reset of the last event.")
        options = {"t_eval": (), "driver": self}
        try:
            integrate.solve_ivp(flow, (0.0, length), self._reached, _Searched, **options)
        finally:
            if self._solver:
                self.counts["jacobians"] += int(self._solver.njev)
                self.counts["factorisations"] += int(self._solver.nlu)
            self._solver = None

    def start_solver(self, flow: Flow, length: float) -> Any:
        def guarded(t: float, y: Floats, flow: Flow = flow) -> Floats:
            self.evaluations += 1
            self._times.append(t)
            if t != t:  # SciPy would go on halving a step that is NaN for ever
                raise Halt("the flow is not finite; look for a division by zero.")
            return flow(t, y)

        self._atol.reset()
        self._first_step = len(self.step_times)
        options = self._options(guarded) | self._step_limits(length)
        if isinstance(flow, Linked) and "drift" in _keywords(self._method):
            options["drift"] = partial(guarded, flow=flow.drift)
        self._solver = self._method(guarded, 0.0, self._reached, length, **options)
        return self._solver

    def take_step(self, solver: Any) -> float | None:
        """One step; the time of the event or ending that cuts it short, if any."""
        if self._settings.rtol and self.world.solves:
            self._atol.borrow(solver.y, self.world.c.clock.now)
        elif self._settings.rtol:
            step = getattr(solver, "h_abs", None) or solver.step_size or 0.0
            self._atol.update(solver.fun, solver.t, solver.y, step, self.world.c.clock.t)
        if isinstance(solver, integrate.Radau):
            self._renew_jacobian(solver)
        self._times.clear()
        rejected = getattr(solver, "rejected", None)
        try:
            message = solver.step()
        except (ValueError, RuntimeError, np.linalg.LinAlgError) as error:  # NaN in a Jacobian
            raise Halt(_explained(f"its linear algebra failed ({error})")) from error
        if rejected is not None:
            self.counts["rejected"] += solver.rejected - rejected
        elif self._settings.step is None:
            self.counts["rejected"] += _rejections(self._times, solver.t)
        if solver.status == "failed":
            return self._step_to_edge(solver, message)
        if solver.t == solver.t_old:
            raise Halt(_explained("it no longer advances"))
        try:
            dense = solver.dense_output()
        except SolverError as error:  # it may take parts of the step anew
            raise Halt(str(error)) from None
        coefficients = polynomial(dense, self._reached, self._degree)
        if not isfinite(coefficients.sum()):
            raise Halt(_explained("the solution is no longer finite"))
        length, last = solver.t - solver.t_old, solver.status == "finished" and self._to_the_end
        if self._meets_event(coefficients, length, last):
            return float(min(solver.t_old + self.world.step.progress, solver.t))
        self._reached = solver.y.copy()
        if self._settings.name in STABILITY_EDGES:
            self.stiffness.see(self._flow, solver.t, self._reached, length)
            self._give_up_if_hopeless()
        return None

    def _renew_jacobian(self, solver: Any) -> None:
        """Radau keeps its Jacobian while the steps go well. But one that has become far too large
        freezes a state, and the estimate of its error too, so that the steps grow without end.
        """
        if not solver.current_jac and solver.h_abs > STALE * self._jacobian_step:
            solver.J, solver.current_jac = solver.jac(solver.t, solver.y, solver.f), True
            solver.LU_real = solver.LU_complex = None
        if solver.current_jac:
            self._jacobian_step = solver.h_abs

    def _give_up_if_hopeless(self) -> None:
        """Spending the whole budget first would take minutes, and end no better."""
        c, step = self.world.c, self.stiffness.bound_step
        if (
            step
            and not c.settings.open_ended
            and c.settings.duration - c.clock.now > HOPELESS * c.settings.max_steps * step
        ):
            raise Halt(
                f"the problem is stiff, so that this solver's steps of {step:.2g} would never "
                "reach the end; use event or radau."
            )

    def _step_to_edge(self, solver: Any, message: str | None) -> float:
        """A solver cannot reach a guard beyond which the flow has no value; a straight line can."""
        line = np.array([self._reached, solver.fun(solver.t, self._reached)])
        length = EDGE * solver.t
        if not (length > 0 and isfinite(line.sum()) and self._meets_event(line, length, False)):
            raise Halt(_explained(message))
        return float(solver.t + length)

    def _meets_event(self, coefficients: Floats, length: float, last: bool) -> bool:
        """Let the kernel go along a step, to its end or to the first event or ending."""
        c, step = self.world.c, self.world.step
        self._coefficients[: len(coefficients)] = coefficients
        step.degree, step.length, step.last = len(coefficients) - 1, length, last
        step.progress = step.allowed = step.looks = c.jumped = 0
        step.remembers = self._multistep and len(self.step_times) < self._first_step + REMEMBERED
        c.counts.steps += 1
        status = self._drive(Entry.FOLLOW)
        if step.allowed and status < Status.FINISHED:
            self.counts["rejected"] += 1
            raise _TooLong
        self.step_times.append(c.clock.now)
        return status >= Status.FINISHED or bool(c.jumped)

    def _options(self, flow: Flow) -> dict[str, Any]:
        settings, method, accepted = self._settings, self._method, _keywords(self._method)
        options: dict[str, Any] = {}
        if settings.step is not None:
            options["step"] = settings.step
        elif settings.rtol is not None:
            options = {"rtol": settings.rtol, "atol": self._atol.for_solver}
            options = {k: v for k, v in options.items() if k in accepted or "**" in accepted}
        if getattr(method, "needs_jacobian", "jac" in accepted):
            copes = method.__module__.startswith("scipy.")  # with None, by differences of its own
            options["jac"] = self._jacobian() or (None if copes else partial(differences, flow))
        if getattr(method, "needs_pairs", False):
            options["positions"] = self._positions()
        return options

    def _step_limits(self, length: float) -> dict[str, float]:
        """An adaptive solver's `max_step`, and at the start of the run its `first_step`."""
        settings, accepted = self._settings, _keywords(self._method)
        first = (
            None if self.step_times else settings.first_step and min(settings.first_step, length)
        )
        limits = {"max_step": settings.max_step, "first_step": first}
        given = {name: size for name, size in limits.items() if size and settings.step is None}
        for name in given.keys() - accepted:
            if "**" not in accepted:
                raise ScenarioError(f"{settings.name} takes no {name}; leave that setting out.")
        return given

    def _positions(self) -> Any:
        mask = positions(self._system.smoothed, modes_of(self.world))
        if self.world.c.blocks == 1:
            return mask
        blocks, sizes = self.world.c.blocks, [len(b.kind.states) for b in self._scenario.bodies]
        return np.concatenate([np.tile(own, blocks) for own in np.split(mask, np.cumsum(sizes))])

    def _jacobian(self) -> Callable[[float, Floats], Any] | None:
        """None, for differences, where closed contacts or derivatives add to the flow."""
        world, origin = self.world, self.world.c.clock.t
        if world.solves or world.c.blocks > 1:
            return None
        smoothed, parameters = self._system.smoothed, self._scenario.parameters
        matrix = jacobian(smoothed, modes_of(world), parameters, memory_of(world, smoothed))
        if self._method is integrate.LSODA:  # it takes no sparse matrix
            return lambda t, y: getattr(m := matrix(origin + t, y), "toarray", m.copy)()
        return lambda t, y: matrix(origin + t, y)


class _TooLong(Exception):
    """The step may have passed over a pulse, so it is taken again in parts."""


class _Searched(integrate.OdeSolver):  # type: ignore[misc]
    """Takes another solver's steps, and finishes at the first event."""

    def __init__(
        self, fun: Flow, t0: float, y0: Floats, t_bound: float, vectorized: bool, driver: Driver
    ) -> None:
        super().__init__(fun, t0, y0, t_bound, vectorized)
        self._driver, self._solver = driver, driver.start_solver(fun, t_bound)

    def _step_impl(self) -> tuple[bool, None]:
        if (event := self._driver.take_step(self._solver)) is not None:
            self.t = self.t_bound = event
        else:
            self.t = self._solver.t
        self.y = self._solver.y
        return True, None


def _rejections(times: list[float], end: float) -> int:
    """How many attempts at a step failed, from the times at which the flow was evaluated.

    SciPy keeps no count. Each attempt is shorter than the one before and evaluates the flow at its
    end, so the end of a failed one lies beyond all the times that follow it.
    """
    count, latest = 0, end + 4 * ulp(end)
    for t in reversed(times):
        if t > latest:
            count, latest = count + 1, t + 4 * ulp(t)
    return count


@cache
def _keywords(method: type) -> frozenset[str]:
    parameters = inspect.signature(method).parameters.values()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in parameters)


def _explained(reason: str | None) -> str:
    cause = (reason or "the solver gave up").rstrip(".")
    if ";" in cause:  # our own methods give their cure
        return f"{cause}."
    return (
        f"the step failed: {cause[0].lower()}{cause[1:]}; the solution may blow up here, "
        "or need a smaller step or radau."
    )
