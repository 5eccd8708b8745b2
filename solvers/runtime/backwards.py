"""Time that runs backwards, as a mirrored model that runs forwards in minus t."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import sympy

from ...core.model import TIME, Assignments, Expr, Kind, Mode, Transition
from ...core.motion import Motion


def mirrored(kind: Kind) -> Kind:
    choices = tuple((_expr(condition), name) for condition, name in kind.choices)
    inertia = kind.inertia and replace(kind.inertia, matrix=mirrored_values(kind.inertia.matrix))
    modes = {name: _mode(mode) for name, mode in kind.modes.items()}
    return replace(kind, modes=modes, choices=choices, inertia=inertia)


def mirrored_values(values: Assignments) -> Assignments:
    return {key: _expr(value) for key, value in values.items()}


def in_true_time(motion: Motion) -> Motion:
    """The motion of a mirrored model, with its times counted downwards."""
    pieces, log = motion.pieces, motion.log
    ends = np.append(pieces.offset[1:], len(pieces.coefficients))
    widths = np.repeat((ends - pieces.offset) // (pieces.degree + 1), ends - pieces.offset)
    within = np.arange(len(widths)) - np.repeat(pieces.offset, ends - pieces.offset)
    coefficients = pieces.coefficients * (-1.0) ** (within // widths)
    return replace(
        motion,
        duration=-motion.duration,
        pieces=replace(pieces, start=-pieces.start, coefficients=coefficients),
        log=replace(log, time=-log.time, delay=-log.delay),
        samples=None if motion.samples is None else -motion.samples,
    )


def _expr(expr: Expr) -> Expr:
    return expr.xreplace({TIME: -TIME}) if isinstance(expr, sympy.Basic) else expr


def _transition(transition: Transition) -> Transition:
    return replace(
        transition,
        guard=_expr(transition.guard),
        reset=mirrored_values(transition.reset),
        condition=_expr(transition.condition),
    )


def _mode(mode: Mode) -> Mode:
    flow: Mapping[Expr, Expr] = {state: -_expr(rate) for state, rate in mode.flow.items()}
    return replace(
        mode,
        flow=flow,
        transitions=tuple(map(_transition, mode.transitions)),
        entry=mirrored_values(mode.entry),
        zeno=mode.zeno and replace(mode.zeno, reset=mirrored_values(mode.zeno.reset)),
    )
