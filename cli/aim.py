"""``stickslip aim``."""

from typing import Annotated

import typer

from . import many, options
from .options import Atol, Force, Json, Out, Rtol, Set, Solver, Source, Step


def command(
    source: Source,
    game: Annotated[
        str | None, typer.Option(help="three-cushion (the default) or carom; with pockets, pot.")
    ] = None,
    pot: Annotated[str | None, typer.Option(help="The ball to pot; by default any.")] = None,
    samples: Annotated[int, typer.Option(help="Random strokes to try first.")] = 20_000,
    best: Annotated[int, typer.Option(help="The most strokes to list.")] = 5,
    error: Annotated[float, typer.Option(help="Scales the errors to forgive.")] = 1.0,
    seed: many.Seed = 0,
    workers: many.Workers = None,
    solver: Solver = "event",
    step: Step = None,
    rtol: Rtol = None,
    atol: Atol = None,
    assignments: Set = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find strokes that score or pot a ball, ranked by how much error they forgive.

    The chance is that of scoring with errors of 5% in speed, 0.5 degrees in direction, 0.05 radii
    at the tip and 10% in each friction coefficient (standard deviations).
    """
    from ..experiments.aim import aim
    from ..experiments.shot import STROKE_NAMES, Shot
    from ..storage.study import save_study

    scenario = options.load_scenario(
        source, assignments, solver=solver, step=step, rtol=rtol, atol=atol
    )
    cue_ball = Shot.of(scenario).cue_ball
    path = options.output_path(out, source, "aim", force=force)
    study = aim(
        scenario,
        game=game,
        pot=pot,
        samples=samples,
        best=best,
        error=error,
        seed=seed,
        solver=scenario.settings.name,
        workers=workers,
    )
    save_study(study, path, overwrite=force)
    game = study.attrs["game"]
    table = study.to_dataset().to_dataframe().reset_index()
    strokes = table.to_dict("records")
    if json:
        options.print_json({"cue_ball": cue_ball, "game": game, "strokes": strokes, "file": path})
        return
    goal = f"pot {pot or 'a ball'}" if game == "pot" else f"score in {game}"
    print(f"{study.attrs['found']:,} of {samples:,} random strokes on {cue_ball} {goal}.")
    if strokes:
        names = [name for name in STROKE_NAMES if name in table]
        chances = (
            f"{s['chance']:.0%} \N{PLUS-MINUS SIGN} {s['chance_error']:.0%}" for s in strokes
        )
        options.print_table(
            ["Rank", "Chance", *names],
            ([s["rank"], c, *map(s.get, names)] for s, c in zip(strokes, chances, strict=True)),
        )
        best_stroke = ", ".join(f"{name} = {strokes[0][name]:g}" for name in names)
        print(f"To play the first, give {cue_ball}: strike = {{ {best_stroke} }}")
    else:
        print("Try more --samples" + (", or --game carom." if game == "three-cushion" else "."))
    print(f"Wrote {path}; stickslip plot draws it.")
