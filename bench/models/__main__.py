"""Times a training step of whole models, and its compiling, in eager mode, Inductor and acc.

The entrants compile side by side, which their times for compiling include.
The losses are there to be compared, though Inductor draws other random numbers for dropout.
"""

import argparse
import math
import signal

import torch

from .entrants import ENTRANTS, Settings
from .schedule import measure
from .timing import SAMPLES, Figures


def cells(outcome: Figures | str) -> str:
    if isinstance(outcome, str):
        return f"{outcome.splitlines()[0][:100]} | | | |"
    each, items, compiling, first_loss, last_loss = outcome
    speed = f"{1e3 * each:.2f} | {items / each:,.0f}"
    return f"{speed} | {compiling:.1f} | {first_loss:.4f} | {last_loss:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.models", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    parser.add_argument("--entrants", nargs="+", help="by default, all")
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cpu", "cuda"), default=default)
    parser.add_argument("--steps", type=int, default=10, help=f"in each of {SAMPLES} samples")
    parser.add_argument("--patience", type=float, default=120, help="seconds for compiling")
    parser.add_argument("--small", action="store_true", help="the sizes that the tests use")
    parser.add_argument("--autocast", action="store_true", help="bfloat16, except for 'recurrent'")
    parser.add_argument("--channels-last", action="store_true", help="for images")
    o = parser.parse_args()
    if o.steps < 1:
        parser.error("--steps must be at least 1")
    if not 0 < o.patience < math.inf:
        parser.error("--patience must be a positive number")
    if unknown := {*(o.entrants or ())}.difference(*ENTRANTS.values()):
        parser.error(f"there are no entrants {sorted(unknown)}")
    settings = Settings(o.device, o.small, o.autocast, o.channels_last)

    entries = [
        (model, entrant)
        for model in o.models
        for entrant in ENTRANTS[model]
        if o.entrants is None or entrant in o.entrants
    ]

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("| Model | Entrant | Step, ms | Tokens or images a second | Compiling, s", end=" ")
    print("| First loss | Last loss |\n| --- | --- |" + " ---: |" * 5, flush=True)
    for (model, entrant), outcome in measure(entries, settings, o.steps, o.patience):
        print(f"| {model} | {entrant} | {cells(outcome)} |", flush=True)


if __name__ == "__main__":
    main()
