"""Strokes that score, ranked by how much error in the stroke and in friction they forgive."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..core.errors import ScenarioError, blame, suggestion
from ..core.motion import Floats
from ..core.scenario import Scenario, as_scenario, state_key
from ..core.scene import draw, frame_times, thinned
from ..core.settings import Accuracy
from ..solvers.batch import solve_many
from ..solvers.solve import solve
from ..storage.study import as_study
from .shot import Shot
from .sweeps.pool import Pool
from .sweeps.verdicts import sequences

GAMES, POCKET_GAMES = ("three-cushion", "carom"), ("pot",)
"""Those of a table without pockets, and with. The first is the default."""

VARIED = {"speed": "m/s", "direction_deg": "deg", "side": "", "height": ""}
"""The columns of a stroke, with their units. The cue is level."""

SPEEDS = (0.5, 5.0)
TIP_REACH = 0.8
"""The share of the miscue limit within which the tip is placed."""

STROKE_ERRORS = np.array([0.05, 0.5, 0.05, 0.05])
FRICTION_ERROR = 0.1
"""Standard deviations: of the logarithms of speed and friction, in degrees, and in radii."""

MAX_SAMPLES = 1_000_000
LONGEST_SHOT = 120.0
"""Seconds after which a shot is judged, should it not have come to rest."""

ROUNDS = ((200, 32), (40, 64), (20, 128))
"""How many strokes stay in each round of improvement, and the trials that each then gets."""

FINAL_TRIALS = 500
DISTINCT = 6.0
"""Strokes whose directions are within this many degrees count as the same idea."""


def aim(
    scenario: Scenario,
    *,
    game: str | None = None,
    pot: str | None = None,
    samples: int = 20_000,
    best: int = 5,
    error: float = 1.0,
    seed: int = 0,
    solver: str = "event",
    workers: int | None = None,
    **settings: Unpack[Accuracy],
) -> xr.DataTree:
    """Search for strokes that score from the position of a carom scenario.

    Parameters
    ----------
    game
        On a table without pockets, ``three-cushion`` (the default), or ``carom`` for which the two
        balls are enough. With pockets it is ``pot``: an object ball drops, without a scratch.
    pot
        The ball that must drop; by default any.
    samples
        How many random strokes to try first.
    best
        The most strokes to return.
    error
        Scales the errors that a stroke should forgive: 5% in speed, 0.5 degrees in direction,
        0.05 radii at the tip and 10% in each friction coefficient, as standard deviations.
    workers
        How many cores to use; by default all. The results do not depend on it.
    **settings
        As for `simulate`.

    Returns
    -------
    xarray.DataTree
        Over ``rank``, each stroke and its ``chance`` to score under those errors, with the standard
        error of that; none if no stroke was found. The children hold their drawings.

    Notes
    -----
    The search tries random level strokes, from 0.5 to 5 m/s; with pockets, half of them are aimed
    at the target. It replays each stroke that scores with random errors, and moves it towards the
    middle of the replays that score. It keeps the best whose directions are more than 6° apart.
    """
    _check(samples, best, error, seed)
    shot = Shot.of(as_scenario(scenario))
    with blame(scenario.name):
        goal = _Goal.of(shot, game, pot)
    arguments = {"game": goal.game, "samples": samples, "best": best, "error": error, "seed": seed}
    if pot is not None:
        arguments["pot"] = pot
    level = replace(shot, stroke={**shot.stroke, "elevation_deg": 0.0})
    table = replace(level, t_end=shot.t_end or LONGEST_SHOT).scenario(scenario.name)
    cores = Pool(workers).cores
    search = _Search(table.with_settings(solver=solver, **settings), shot, goal, error, cores)
    solve(search.table.with_values(search.values(np.zeros(len(VARIED)))))  # Refuses a bad start.
    random = np.random.default_rng(seed)
    strokes = search.random_strokes(random, samples)
    strokes = strokes[search.scores(strokes)]
    found = len(strokes)
    for kept, trials in ROUNDS:
        strokes = search.improved(strokes[: max(kept, 4 * best)], random, trials)
    strokes = _distinct(strokes)[:best]
    # Fresh errors, since the trials that picked the winners flatter them.
    chance = search.trials(strokes, random, FINAL_TRIALS)[1].mean(axis=1)
    order = np.argsort(-chance, kind="stable")
    tree = search.tree(strokes[order], chance[order])
    tree.attrs.update(cue_ball=shot.cue_ball, game=goal.game, found=found)
    return as_study(tree, "aim", scenario, {**arguments, **settings, "solver": solver})


def _check(samples: int, best: int, error: float, seed: int) -> None:
    limits = {"samples": (samples, 1, MAX_SAMPLES), "best": (best, 1, 50), "seed": (seed, 0, 2**63)}
    for name, (value, low, high) in limits.items():
        if not (isinstance(value, Integral) and low <= value <= high):
            raise ScenarioError(f"{name} is {value!r}; give a whole number from {low} to {high:,}.")
    if not (isinstance(error, Real) and 0 < error <= 20):
        raise ScenarioError(f"error is {error!r}; give a factor above 0 and at most 20.")


@dataclass(frozen=True)
class _Goal:
    """What a stroke must do. In ``pot``, one of the `targets` must drop."""

    game: str
    targets: tuple[str, ...] = ()

    @classmethod
    def of(cls, shot: Shot, game: str | None, pot: str | None) -> "_Goal":
        has_pockets = shot.laws.get("pockets", False)
        playable = POCKET_GAMES if has_pockets else GAMES
        game = playable[0] if game is None else game
        if game not in (*GAMES, *POCKET_GAMES):
            raise ScenarioError(f"game cannot be {game!r}. {suggestion(str(game), playable)}")
        if not has_pockets and (pot is not None or game not in playable):
            raise ScenarioError(
                'the table has no pockets to pot a ball in; give preset = "pool", '
                "or pockets = true under [laws]."
            )
        if game not in playable:
            raise ScenarioError(f"{game} is played without pockets; leave the game out to pot.")
        others = tuple(ball for ball in shot.positions if ball != shot.cue_ball)
        if len(others) < (1 if has_pockets else 2):
            needed = "two" if has_pockets else "three"
            raise ScenarioError(f"a shot needs {needed} balls to score; add some.")
        if pot is None:
            return cls(game, others if has_pockets else ())
        if pot not in others:
            raise ScenarioError(f"{pot!r} is no object ball to pot. {suggestion(str(pot), others)}")
        return cls(game, (pot,))

    def met(self, verdict: Mapping[str, Any]) -> bool:
        if self.targets:
            return not verdict["scratch"] and any(b in self.targets for b in verdict["pocketed"])
        return bool(verdict[self.game.replace("-", "_")])


@dataclass(frozen=True)
class _Search:
    """Strokes are rows with the columns of `VARIED`."""

    table: Scenario
    shot: Shot
    goal: _Goal
    error: float
    workers: int

    def values(self, strokes: Floats) -> dict[str, Any]:
        names = (state_key(self.shot.cue_ball, name) for name in VARIED)
        return dict(zip(names, strokes.T, strict=True))

    def random_strokes(self, random: np.random.Generator, count: int) -> Floats:
        speed, direction, area, turn = random.random((4, count))
        offset = TIP_REACH * tip_limit(self.table) * np.sqrt(area) * np.exp(2j * np.pi * turn)
        speed = np.interp(speed, (0, 1), SPEEDS)
        direction *= 360
        if self.goal.targets:  # A pot is far too narrow to be found by chance alone.
            direction[::2] = self._at_targets(random, len(direction[::2]))
        return _typeable(np.column_stack([speed, direction, offset.real, offset.imag]))

    def _at_targets(self, random: np.random.Generator, count: int) -> Floats:
        """Directions in which the cue ball hits a target, from full to as thin as can be."""
        places = {ball: complex(*at) for ball, at in self.shot.positions.items()}
        lines = [places[ball] - places[self.shot.cue_ball] for ball in self.goal.targets]
        line = random.choice(lines, count)
        aside = 2 * self.table.parameters["radius"] * random.uniform(-1, 1, count)
        return np.asarray(np.degrees(np.angle(line) + np.arcsin((aside / abs(line)).clip(-1, 1))))

    def scores(
        self, strokes: Floats, friction: dict[str, Floats] | None = None
    ) -> NDArray[np.bool]:
        """Whether each stroke scores; one that miscues or cannot be computed does not."""
        if not len(strokes):
            return np.zeros(0, dtype=bool)
        assert self.table.judge is not None
        values = {**self.values(strokes), **(friction or {})}
        batch = solve_many(self.table, values, events=True, workers=self.workers)
        distinct, which = sequences(batch)
        scored = np.array([self.goal.met(self.table.judge(events)) for events in distinct])
        return np.asarray(np.isfinite(batch.t) & scored[which])

    def trials(
        self, strokes: Floats, random: np.random.Generator, count: int
    ) -> tuple[Floats, NDArray[np.bool]]:
        """Each stroke as played `count` times, and whether it scored. All meet the same errors."""
        slips = self.error * STROKE_ERRORS * random.standard_normal((count, len(VARIED)))
        played = strokes[:, None] + slips
        played[..., 0] = strokes[:, None, 0] * np.exp(slips[:, 0])
        played[..., 2:] = played[..., 2:].clip(-1, 1)
        friction = {
            parameter.name: np.tile(
                np.clip(
                    self.table.parameters[parameter.name]
                    * random.lognormal(0, self.error * FRICTION_ERROR, count),
                    parameter.low,
                    parameter.high,
                ),
                len(strokes),
            )
            for parameter in self.table.model.parameters
            if parameter.friction
        }
        return played, self.scores(played.reshape(-1, len(VARIED)), friction).reshape(-1, count)

    def improved(self, strokes: Floats, random: np.random.Generator, count: int) -> Floats:
        """Each stroke moved to the mean of its successes, if that scores too; the best first."""
        played, scored = self.trials(strokes, random, count)
        successes = scored.sum(axis=1)
        total = strokes + (played * scored[..., None]).sum(axis=1)
        centres = _typeable(total / (1 + successes[:, None]))
        moved = np.where(self.scores(centres)[:, None], centres, strokes)
        return moved[np.argsort(-successes, kind="stable")]

    def tree(self, strokes: Floats, chance: Floats) -> xr.DataTree:
        columns = zip(VARIED.items(), strokes.T, strict=True)
        ranking = xr.Dataset(
            {
                "chance": ("rank", chance),
                "chance_error": ("rank", np.sqrt(chance * (1 - chance) / FINAL_TRIALS)),
                **{name: ("rank", values, {"units": unit}) for (name, unit), values in columns},
            },
            coords={"rank": np.arange(1, len(strokes) + 1)},
        )
        groups = {"/": ranking, "drawings": xr.Dataset()}
        for rank, stroke in enumerate(strokes, 1):
            shot = self.table.with_values(self.values(stroke))
            motion = solve(shot)
            times = np.union1d(thinned(frame_times(motion), 150), motion.log.time)
            for name, group in draw(shot, motion, times).to_groups().items():
                groups[f"drawings/{rank}/{name}"] = group.dataset()
        return xr.DataTree.from_dict(groups)


def tip_limit(table: Scenario) -> float:
    """The largest offset of the tip, in radii, that does not miscue."""
    friction = table.parameters["mu_tip"]
    return float(friction / np.hypot(1, friction))


def _typeable(strokes: Floats) -> Floats:
    """Rounded, so that the stroke that is printed is the very one that was tried."""
    return np.column_stack([strokes[:, 0], strokes[:, 1] % 360, strokes[:, 2:]]).round(2) + 0.0


def _distinct(strokes: Floats) -> Floats:
    kept: list[int] = []
    for index, direction in enumerate(strokes[:, 1]):
        if (np.abs((strokes[kept, 1] - direction + 180) % 360 - 180) > DISTINCT).all():
            kept.append(index)
    return strokes[kept]
