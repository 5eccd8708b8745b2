"""The search for a steady state: over regimes from one guess, and over guesses along the motion."""

from collections import Counter, deque
from collections.abc import Iterator

import numpy as np
import sympy

from ...core.errors import SolverError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...solvers.solve import initial_values
from ..dynamics.legs import leg_so_far, span_of
from .balance import Balance, Balances, State
from .newton import newton
from .regimes import BACKWARDS, CLOSED, FORWARDS, OPEN, STUCK, Regime

MAX_REGIMES = 40
"""From each guess. Their number grows as a power of that of the contacts."""

MAX_DOUBLINGS = 100


def find_state(balances: Balances, values: Floats) -> State:
    """The steady state nearest to the scenario's start, or else to where its motion goes.

    Raises
    ------
    SolverError
        If there is none.
    """
    scenario = balances.scenario.with_values(dict(zip(balances.free, values.tolist(), strict=True)))
    for mode, states in _guesses(scenario, balances, values):
        regime = _likely_regime(balances, mode, states, values)
        if state := _over_regimes(balances, regime, states, values):
            return state
    if not any(balance.steady for balance in balances.values()):
        raise SolverError(
            f"{scenario.name}: the equations depend on t otherwise than through a steady drift "
            "such as V*t - x, so there is no steady state. Set the force to 0, or find its "
            "periodic response with stickslip orbit."
        )
    raise SolverError(
        f"{scenario.name}: Newton's method finds no steady state, from the start or from the "
        "motion that follows. If there is one, start nearer to it with --set; for a cycle, use "
        "stickslip orbit."
    )


def near(balances: Balances, state: State, values: Floats) -> State | None:
    """The steady state at other values of the parameters, in whichever regime holds there."""
    known = state.unknowns[: state.balance.rows]
    return _over_regimes(balances, state.balance.regime, known, values)


def _guesses(
    scenario: Scenario, balances: Balances, values: Floats
) -> Iterator[tuple[str, Floats]]:
    """States from which to search, each with its mode.

    They are the start, as it is and relaxed; a run's last and mean state in each mode; and where
    endless bounces would end.
    """
    (body,) = scenario.bodies
    first = body.mode or next(iter(body.kind.modes))
    start = np.array(list(initial_values(scenario).values()))
    yield first, start
    relaxed = _relaxed(_any_balance(balances, first), start, values)
    if (relaxed != start).any():
        yield first, relaxed
    motion = leg_so_far(scenario, None, span_of(scenario))
    times = np.linspace(motion.t, motion.t_start, 257)
    states = motion.vectors(times)[:, 0]
    modes = [name if name in body.kind.modes else first for name in motion.modes_at(times)[:, 0]]
    for mode in dict.fromkeys(map(str, modes)):
        if not (body.kind.modes[mode].ending or body.kind.modes[mode].failure):
            own = states[np.equal(modes, mode)]
            yield from ((mode, own[0]), (mode, own.mean(axis=0)))
    last = {**scenario.parameters, **dict(zip(scenario.state_keys, states[0], strict=True))}
    for zeno in filter(None, (mode.zeno for mode in body.kind.modes.values())):
        resets = {state.name: sympy.S(value) for state, value in zeno.reset.items()}
        after = {
            name: value.subs({s: last.get(s.name, 0) for s in value.free_symbols})
            for name, value in resets.items()
        }
        yield zeno.to, np.array([float(after.get(key, last[key])) for key in scenario.state_keys])


def _any_balance(balances: Balances, mode: str) -> Balance:
    elements = balances.declaration(mode).elements
    return balances[Regime(mode, tuple(element.statuses[0] for element in elements))]


def _at_steady_speeds(balance: Balance, states: Floats, values: Floats) -> Floats:
    """The unknowns with each speed at its coordinate's drift, or else at zero as on a belt."""
    declaration, unknowns = balance.declaration, np.zeros(len(balance.unknowns))
    unknowns[: len(states)] = [s not in declaration.speeds for s in declaration.states] * states
    for rate, drift in zip(declaration.flow, balance.drift(unknowns, values), strict=False):
        if drift and rate in declaration.states:
            unknowns[declaration.states.index(rate)] = drift
    return unknowns


def _relaxed(balance: Balance, states: Floats, values: Floats) -> Floats:
    """At the steady speeds, with each further state doubled or halved until its rate turns.

    The age of a rate and state contact may be many decades from that of steady sliding, which is
    too far for Newton's method. Every contact presses meanwhile.
    """
    declaration, unknowns = balance.declaration, _at_steady_speeds(balance, states, values)
    unknowns[balance.size : balance.rows] = 1
    for index, (state, rate) in enumerate(zip(declaration.states, declaration.flow, strict=True)):
        if not unknowns[index] or not rate.has(state) or state in declaration.flow:
            continue
        rate_at, trial = balance.function([rate]), unknowns.copy()
        growth = np.sign(rate_at(trial, values)[0] * trial[index])
        for _ in range(MAX_DOUBLINGS):
            trial[index] *= 2.0**growth
            if np.sign(rate_at(trial, values)[0] * trial[index]) == -growth:
                unknowns = trial
                break
    return unknowns[: balance.size]


def _likely_regime(balances: Balances, mode: str, states: Floats, values: Floats) -> Regime:
    """That of the state at its steady speeds."""
    balance = _any_balance(balances, mode)
    unknowns = _at_steady_speeds(balance, states, values)
    statuses = []
    for element in balance.declaration.elements:
        own = balance.function(element.indicator)(unknowns, values)
        if element.role == "normal":
            statuses.append(OPEN if own[0] > 0 and OPEN in element.statuses else CLOSED)
        else:
            statuses.append(STUCK if not own.any() else -1 if len(own) == 1 and own[0] < 0 else 1)
    return Regime(mode, tuple(statuses))


def _over_regimes(balances: Balances, first: Regime, known: Floats, values: Floats) -> State | None:
    """An active-set method: change the statuses whose margins fail, or failing that any."""
    waiting, tried = deque([(first, known)]), Counter[Regime]()
    while waiting and len(tried) < MAX_REGIMES:
        regime, guess = waiting.popleft()
        # A stuck body that slips to the edge of its rest states is stuck once more.
        if tried[regime] > (guess is not known):
            continue
        tried[regime] += 1
        balance, state = balances[regime], None
        if balance.steady:
            state = newton(_with_drift(balance, guess, values))
        if state and not state.violated:
            return state
        if state:
            margins = [margin for margin in state.violated if margin.instead]
            for choice in (-1, 0) if margins else ():
                changed = regime.changed({m.element: m.instead[choice] for m in margins})
                waiting.appendleft((changed, state.unknowns[: balance.rows]))
        waiting += ((other, known) for other in _neighbours(balances, regime))
    return None


def _with_drift(balance: Balance, guess: Floats, values: Floats) -> State:
    """The guess with the rates of drift that fit it best, so a free mass keeps its speed."""
    unknowns = np.pad(guess, (0, len(balance.unknowns) - len(guess)))
    state = balance.at(unknowns, values)
    if len(unknowns) == balance.rows or not state.finite:
        return state
    by_rates = state.jacobian[:, balance.rows : len(unknowns)]
    rates = np.linalg.lstsq(by_rates, -state.residual)[0]
    return balance.at(np.append(unknowns[: balance.rows], rates), values)


def _neighbours(balances: Balances, regime: Regime) -> Iterator[Regime]:
    """With all elements of a sort in one status, and then with one element changed."""
    elements = list(enumerate(balances.declaration(regime.mode).elements))
    yield regime.changed({i: CLOSED for i, own in elements if own.role == "normal"})
    for status in (FORWARDS, BACKWARDS, STUCK):
        able = (i for i, own in elements if own.role != "normal" and status in own.statuses)
        yield regime.changed(dict.fromkeys(able, status))
    yield from (regime.changed({i: status}) for i, own in elements for status in own.statuses)
