"""A motion's own arrays as groups of a file, so that a stored run keeps the solver's accuracy.

The groups are:

``/motion``
    The final state, modes and memory, and a classical solver's ``step_times``. Its attributes give
    the status, the duration, the counts of steps and evaluations, and as JSON the ``names`` that
    the indices below refer to, the method's other ``counts``, and any warnings.
``/motion/pieces``
    The solver's own polynomials, from which ``run.at`` gives any time at full accuracy.
``/motion/log``
    The events by index, with times from the start of the run.
``/motion/estimate``
    Of a checked run: the ``errors`` of the states at some ``times``, their ``sizes``, the
    ``delays`` of the events, and the attributes ``trusted_until`` and ``unchecked``.
``/motion/signals``
    Declared contacts' forces and slips for ``run.at``: Chebyshev series between the edges in
    ``time``. Absent in older files, and past 20 million numbers.

A piece is a polynomial that gives the states of one ``body``, from the time ``start`` until that
body's next piece. With s = time - ``t_start`` - ``start``, the vector of states is::

    c[0] + c[1] s + ... + c[degree] s^degree.

The vectors c[0], c[1], ... follow each other in ``coefficients``, beginning at the piece's
``offset``.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..core.group import Group, Variable
from ..core.motion import EventLog, Layout, Motion, Pieces

if TYPE_CHECKING:
    import xarray as xr

_PIECES = {
    **dict.fromkeys(("body", "mode", "start", "degree", "offset"), ("piece",)),
    "coefficients": ("coefficient",),
}
_LOG = {
    "time": ("event",),
    "label": ("event",),
    "bodies": ("event", "party"),
    "before": ("event", "party", "own_state"),
    "after": ("event", "party", "own_state"),
    "delay": ("event", "wrt"),
}
_ENDS = {
    "memory": ("remembered",),
    "final": ("derivative", "key"),
    "final_modes": ("owner",),
    "samples": ("sample",),
    "step_times": ("step",),
}


def motion_groups(motion: Motion) -> dict[str, Group]:
    """Groups by their path; `motion_from` reads them back."""
    layout = motion.layout
    names = {
        "bodies": layout.bodies,
        "states": layout.states,
        "units": layout.units,
        "labels": motion.labels,
        "wrt": motion.wrt,
        "kinks": [int(kink) for kink in motion.kinks],
    }
    optional = {"memory": layout.memory, "warnings": motion.warnings, "counts": motion.counts}
    names |= {key: value for key, value in optional.items() if value}
    ends = _group(
        motion,
        _ENDS,
        status=motion.status,
        t_start=float(motion.t_start),
        duration=float(motion.duration),
        steps=int(motion.steps),
        evaluations=int(motion.evaluations),
        names=json.dumps(names),
    )
    return {
        "/motion": ends,
        "/motion/pieces": _group(motion.pieces, _PIECES),
        "/motion/log": _group(motion.log, _LOG),
    }


def motion_from(groups: Mapping[str, "xr.Dataset"]) -> Motion:
    """The motion that gave `groups`."""
    ends = groups["/motion"]
    names = json.loads(ends.attrs["names"])
    return Motion(
        layout=Layout(
            tuple(names["bodies"]),
            tuple(map(tuple, names["states"])),
            names["units"],
            tuple(names.get("memory", ())),
        ),
        status=str(ends.attrs["status"]),
        t_start=float(ends.attrs["t_start"]),
        duration=float(ends.attrs["duration"]),
        steps=int(ends.attrs["steps"]),
        evaluations=int(ends.attrs["evaluations"]),
        labels=tuple(names["labels"]),
        wrt=tuple(names["wrt"]),
        warnings=tuple(names.get("warnings", ())),
        counts=names.get("counts", {}),
        kinks=tuple(names["kinks"]),
        pieces=Pieces(**_arrays(groups["/motion/pieces"], _PIECES)),
        log=EventLog(**_arrays(groups["/motion/log"], _LOG)),
        **_arrays(ends, _ENDS),
    )


def _group(owner: object, axes: Mapping[str, tuple[str, ...]], **attrs: Any) -> Group:
    arrays = {name: getattr(owner, name) for name in axes}
    return Group({k: Variable(axes[k], a) for k, a in arrays.items() if a is not None}, attrs=attrs)


def _arrays(group: "xr.Dataset", axes: Mapping[str, tuple[str, ...]]) -> dict[str, Any]:
    return {name: group[name].to_numpy() for name in axes if name in group}
