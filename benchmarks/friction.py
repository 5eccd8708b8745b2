"""Laws of friction against two real records, which are not part of stickslip.

python benchmarks/friction.py speed DRIVE.csv      # the time of a fit of four parameters
python benchmarks/friction.py rank DRIVE.csv       # which law predicts what was left out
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
    "and by position": (*PLAIN, "backwards", "taper", "cable"),
}


def drive(record: pd.DataFrame, names: tuple[str, ...]) -> stickslip.Scenario:
    """The catalogue's drive under the recorded force, with only these parameters."""
    tables = tomllib.loads(catalogue.entries()["drive"].read_text())
    tables["definitions"] = {"backwards": "forwards", "taper": 0, "cable": 0}
    tables["definitions"] = {k: v for k, v in tables["definitions"].items() if k not in names}
    tables["parameters"] = {name: tables["parameters"][name] for name in names}
    tables["curves"]["force"] |= {"x": record.t.tolist(), "y": record.force.tolist()}
    return stickslip.load(tables | {"t_end": record.t.iloc[-1]})


def measured(record: pd.DataFrame) -> pd.DataFrame:
    """The position, and the speed over 10 ms. The position alone says little of the mass."""
    speed = (record.x.shift(-5) - record.x.shift(5)) / (record.t.shift(-5) - record.t.shift(5))
    return record[["t", "x"]].assign(x_dot=speed)[::10]


def speed(record: pd.DataFrame) -> None:
    start = time.process_time()
    guess = {"mass": 80, "coulomb": 15, "forwards": 150, "offset": -1}
    scenario = drive(record, PLAIN).with_values(guess)
    study = stickslip.fit(scenario, record[["t", "x"]], calibrate=PLAIN, workers=1)
    print(
        f"{time.process_time() - start:.1f} s of CPU time; RMS {study['shots']['rms'].item():.4g} m"
    )


def rank(record: pd.DataFrame) -> None:
    """The force is averaged over 10 ms, which keeps its impulse and takes a tenth of the steps."""
    coarse = record.groupby(record.index // 10).agg({"t": "first", "force": "mean"})
    laws = {name: drive(coarse, names) for name, names in LAWS.items()}
    study = stickslip.fit(laws, measured(record), calibrate=max(LAWS.values(), key=len), workers=1)
    print(study["ranking"].to_dataset()[["left_out", "fitted", "margin"]].to_dataframe())
    print(*stickslip.findings(study), sep="\n")


def calibrate(record: pd.DataFrame) -> None:
    scenario = drive(record, names := max(LAWS.values(), key=len))
    study = stickslip.fit(scenario, measured(record), calibrate=names, workers=1)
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
