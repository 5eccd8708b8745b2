"""``stickslip fit``."""

import re
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ScenarioError
from ..storage.files import check_writable
from . import many, options

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

TABLE = "three-cushion"
"""The scenario whose laws and parameters are the defaults; the tracks replace its balls."""

STUDY, PRESET, RANKING = "fit.h5", "preset.toml", "ranking.png"

QUIET_SECONDS = 10

_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def _names(flag: str, meaning: str) -> Any:
    return typer.Option(flag, metavar="A,B,C", help=meaning)


def command(
    tracks: Annotated[
        Path, typer.Argument(metavar="TRACKS", help="A CSV file, or the example synthetic-shots.")
    ],
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table: a preset or its file.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--scenario", metavar="SCENARIO", help="To fit any other model. Repeat it to rank some."
        ),
    ] = None,
    shots: Annotated[list[str] | None, _names("--shots", "Fit only these recordings.")] = None,
    free: Annotated[
        list[str] | None, _names("--free", "Parameters or initial states to fit to each recording.")
    ] = None,
    calibrate: Annotated[
        list[str] | None,
        _names("--calibrate", "Parameters to fit to all recordings together, or table."),
    ] = None,
    derive: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPRESSION", help="Also give its interval, as for a-b. Repeatable."),
    ] = None,
    between: Annotated[
        str | None, typer.Option(metavar="FROM:TO", help="Use only the samples of these times.")
    ] = None,
    from_first_sample: Annotated[
        bool, typer.Option("--from-first-sample", help="Start each recording as it was measured.")
    ] = False,
    hold_out: Annotated[
        int, typer.Option(metavar="N", help="Test on every Nth recording; 0 on none.")
    ] = 3,
    population: Annotated[
        int | None, typer.Option(metavar="N", help="For a wider search. Default: 16 to 64.")
    ] = None,
    seed: many.Seed = 0,
    workers: many.Workers = None,
    solver: options.Solver = "event",
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    assignments: options.Set = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Default: a new one in results/.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier fit's files.")] = False,
    json: options.Json = False,
) -> None:
    """Fit billiard strokes, or any scenario, to recorded tracks, and calibrate its parameters.

    For each recording it writes a scenario file, and a picture of the data and the fit.
    """
    from ..experiments.fit import fit
    from ..experiments.loading import load
    from ..storage.study import save_study
    from ..views.fit import noun, tables

    changes = options.changes(assignments) | ({"preset": preset} if preset else {})
    scenarios = [
        load(source, changes).with_settings(step=step, rtol=rtol, atol=atol)
        for source in sources or [TABLE]
    ]
    folder = _folder(out, tracks, force)
    study = fit(
        scenarios,
        tracks,
        shots=",".join(shots or ()),
        free=",".join(free or ()),
        calibrate=",".join(calibrate or ()),
        derive=derive or (),
        between=_window(between) if between else None,
        population=population,
        from_first_sample=from_first_sample,
        hold_out=hold_out,
        seed=seed,
        workers=workers,
        progress=(show := _Progress()),
        solver=solver,
    )
    show("")
    save_study(study, folder / STUDY, overwrite=force)
    files = _write(study, folder, force)
    found = tables(study)
    if json:
        options.print_json(_summary(study, found, files) | {"file": folder / STUDY})
    else:
        _print(study, found)
        print(f"Wrote a scenario and an overlay for each {noun(study)} to {folder}.")
        if "calibration" in found:
            print(f"To use the calibration, give --set preset={folder / PRESET}.")


def _folder(out: Path | None, tracks: Path, force: bool) -> Path:
    """The folder for the results, checked before the work."""
    folder = out or options.RESULTS / f"{next(iter(file_names([tracks.stem])))}-fit"
    folder = folder if out else options.default_name(folder, force=force)
    if not force and (taken := sorted([*folder.glob("*.toml"), *folder.glob("*.png")])):
        raise ScenarioError(
            f"{folder} already holds {taken[0].name}; choose another folder, or add --force."
        )
    check_writable(folder / STUDY, overwrite=force)
    return folder


def _window(text: str) -> list[float]:
    try:
        first, last = map(float, text.split(":"))
    except ValueError:
        raise ScenarioError(f"--between {text}: write FROM:TO, such as 2:3.5.") from None
    return [first, last]


class _Progress:
    """One line that a terminal overwrites. Elsewhere, as in a log, a line now and then."""

    def __init__(self) -> None:
        self._told = time.monotonic()

    def __call__(self, message: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{message:79.79}\r", end="", file=sys.stderr, flush=True)
        elif message and time.monotonic() > self._told + QUIET_SECONDS:
            self._told = time.monotonic()
            options.note(message)


def file_names(shots: Iterable[str]) -> list[str]:
    """For each shot a name of its own that is plain on every file system, and is no path."""
    taken, names = {Path(PRESET).stem, Path(RANKING).stem}, []
    for shot in shots:
        plain = re.sub(r"[^\w.+ -]+", "_", shot).strip(". ")[:60] or "shot"
        name = plain = f"_{plain}" if _DEVICES.match(plain) else plain
        count = 1
        while name.casefold() in taken:
            count += 1
            name = f"{plain}-{count}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _write(study: "xr.DataTree", folder: Path, force: bool) -> list[dict[str, Path]]:
    """Write the preset, and each fitted shot's files, whose paths are returned."""
    from ..views import ranking
    from ..views.fit import overlay
    from ..views.style import rendered, write_files

    for canvas in ranking.figures(study).values():
        write_files({folder / RANKING: rendered(canvas, dpi=130)}, force=force)
    if "calibration" in study.children:
        write_files({folder / PRESET: study["calibration"].attrs["preset"].encode()}, force=force)
    names, texts = (study["shots"][key].to_numpy().tolist() for key in ("shot", "scenario"))
    files: list[dict[str, Path]] = []
    for row, (name, text) in enumerate(zip(file_names(names), texts, strict=True)):
        own = (
            {"scenario": folder / f"{name}.toml", "overlay": folder / f"{name}.png"} if text else {}
        )
        if own:
            picture = rendered(overlay(study, row), dpi=130)
            write_files({own["scenario"]: text.encode(), own["overlay"]: picture}, force=force)
        files.append(own)
    return files


def _summary(
    study: "xr.DataTree", found: dict[str, "pd.DataFrame"], files: list[dict[str, Path]]
) -> dict[str, Any]:
    shots = study["shots"].to_dataset()
    rows = (
        shots.drop_dims("unknown")
        .drop_vars(["scenario", *["ball"] * ("table" not in study.attrs)])
        .to_dataframe()
        .reset_index()
        .to_dict("records")
    )
    for row, values, own in zip(rows, shots["value"].to_numpy(), files, strict=True):
        row |= {"values": dict(zip(shots["unknown"].to_numpy(), values, strict=True)), **own}
    summary = {"shots": rows, "unit": shots["rms"].attrs["units"]}
    summary["errors"] = found["errors"].to_dict("index")
    if "ranking" in found:
        summary["ranking"] = found["ranking"].reset_index().to_dict("records")
    if "calibration" in found:
        summary["calibration"] = found["calibration"].to_dict("index")
        summary["warnings"] = study["calibration"].attrs["warnings"].splitlines()
        summary["preset"] = next(own for own in files if own)["scenario"].with_name(PRESET)
    return summary


def _print(study: "xr.DataTree", found: dict[str, "pd.DataFrame"]) -> None:
    from ..views.fit import findings, noun

    said = findings(study)
    if "ranking" in found:
        _print_frame(found["ranking"].drop(columns="worse"))
        print(*(own for own in said if own.see == "Ranking"), sep="\n")
        print(f"\nThe rest is on {found['ranking'].index[0]}.")
    shots, unit = study["shots"].to_dataset(), study["shots"]["rms"].attrs["units"]
    fitted = found["shots"].iloc[shots["role"].to_numpy() != "failed"]
    _print_frame(fitted.drop(columns="message", errors="ignore"))
    for name, message in shots["message"].to_series().items():
        if message:
            options.note(f"{name} is not fitted: {message}")
    if len(fitted) > 1:
        print(f"\nRMS distance between simulation and recording{f', in {unit}' if unit else ''}:")
        _print_frame(found["errors"].rename(columns={"shots": f"{noun(study)}s"}))
    else:
        print(f"rms is the RMS distance from the recording{f', in {unit}' if unit else ''}.")
    for sentence in (own for own in said if own.topic == "residuals"):
        print(sentence)
    if "forecast" in shots:
        print("The forecast is the distance over the rest of a shot fitted to its first second.")
    if "angle_deg" in shots:
        print("The distance, in m, and the angle are means over all samples and recordings.")
    if "calibration" in found:
        print("\nCalibrated, with 95% confidence intervals from low to high:")
        _print_frame(found["calibration"].astype(object).where(found["calibration"].notna(), ""))
        for warning in study["calibration"].attrs["warnings"].splitlines():
            options.note(f"Warning: {warning}")
    print()


def _print_frame(frame: "pd.DataFrame") -> None:
    options.print_table([frame.index.name, *frame.columns], frame.itertuples())
