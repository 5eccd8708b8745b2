"""Laws of friction against two real records, which are not part of stickslip.

python benchmarks/friction.py speed DRIVE.csv      # the time of a fit of four parameters
python benchmarks/friction.py rank DRIVE.csv       # how well each half predicts the other
python benchmarks/friction.py calibrate DRIVE.csv  # the values of the catalogue's drive
python benchmarks/friction.py basalt STEP.txt      # a, b and the critical distance

The drive's file has the columns t, force and x of the EMPS benchmark's estimation record.
"""

import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import stickslip
from stickslip.experiments import catalogue

PLAIN = ("mass", "coulomb", "forwards", "offset")
LAWS = {
    "Coulomb and viscous": PLAIN,
    "viscous by direction": (*PLAIN, "backwards"),
    "and a drifting offset": (*PLAIN, "backwards", "drift"),
}
GUESS = {"mass": 80, "coulomb": 15, "forwards": 150, "offset": -1, "backwards": 150, "drift": 0}
"""Not the catalogue's values, which have seen the whole record."""

QUICK = {"population": 2, "workers": 1}


def drive(record: pd.DataFrame, names: tuple[str, ...]) -> stickslip.Scenario:
    """The catalogue's drive under the recorded force, with only these parameters."""
    tables = tomllib.loads(catalogue.entries()["drive"].read_text())
    absent = {"backwards": "forwards", "drift": 0}
    tables["definitions"] |= {k: v for k, v in absent.items() if k not in names}
    tables["parameters"] = {k: tables["parameters"][k] | {"value": GUESS[k]} for k in names}
    tables["curves"]["force"] |= {"x": record.t.tolist(), "y": record.force.tolist()}
    return stickslip.load(tables | {"t_end": record.t.iloc[-1]})


def measured(record: pd.DataFrame) -> pd.DataFrame:
    """The position, and the speed over 10 ms. The position alone says little of the mass."""
    speed = (record.x.shift(-5) - record.x.shift(5)) / (record.t.shift(-5) - record.t.shift(5))
    return record[["t", "x"]].assign(x_dot=speed)[::10]


def speed(record: pd.DataFrame) -> None:
    start = time.process_time()
    study = stickslip.fit(drive(record, PLAIN), record[["t", "x"]], calibrate=PLAIN, workers=1)
    print(
        f"{time.process_time() - start:.1f} s of CPU time; RMS {study['shots']['rms'].item():.4g} m"
    )


def rank(record: pd.DataFrame) -> None:
    """The force is averaged over 10 ms, which keeps its impulse and takes a tenth of the steps."""
    coarse = record.groupby(record.index // 10).agg({"t": "first", "force": "mean"})
    laws = {name: drive(coarse, names) for name, names in LAWS.items()}
    tracks, names = measured(record).dropna(), max(LAWS.values(), key=len)
    middle = len(record) // 2
    for half, held in (("second", tracks.index >= middle), ("first", tracks.index < middle)):
        halves = tracks.assign(recording=np.where(held, 2, 1)).sort_values(["recording", "t"])
        study = stickslip.fit(
            laws, halves, calibrate=names, from_first_sample=True, hold_out=2, **QUICK
        )
        ranking = study["ranking"].to_dataset()
        ranking["position"] = np.sqrt(np.square(ranking.error).mean("sample"))
        print(f"Predicting the {half} half:")
        print(ranking[["position", "left_out", "margin"]].to_dataframe())


def calibrate(record: pd.DataFrame) -> None:
    scenario = drive(record, names := max(LAWS.values(), key=len))
    study = stickslip.fit(scenario, measured(record), calibrate=names, **QUICK)
    values = study["calibration"].to_dataset()[["value", "low", "high"]].to_dataframe()
    print(values.to_string(float_format="{:.6g}".format))
    run = stickslip.simulate(scenario.with_values(values.value), solver="event", check=False)
    print(f"RMS {np.sqrt(np.mean((run.at(record.t).x.values - record.x) ** 2)):.4g} m")


def basalt(path: Path) -> None:
    """The step from 100 to 300 um/s in the record of Giacomel and others (2021)."""
    first, last = 11747.333, 11748.132
    changes = {"t_start": first, "t_end": last, "t_step": first + 0.25}
    laws = {
        name: stickslip.load("velocity-step", changes | {"slip_law": slip_law})
        for slip_law, name in enumerate(("aging law", "slip law"))
    }
    study = stickslip.fit(
        laws, path, calibrate="a,b,Dc,k,mu", derive="a - b", between=(first, last), workers=1
    )
    print(study["ranking"].to_dataset()[["value", "low", "high"]].to_dataframe())
    print(*stickslip.findings(study), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("speed", "rank", "calibrate", "basalt"):
        sys.exit(__doc__)
    work, file = sys.argv[1], Path(sys.argv[2])
    basalt(file) if work == "basalt" else globals()[work](pd.read_csv(file))
