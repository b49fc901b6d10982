"""Prices European options by the formula of Black and Scholes."""

import argparse
from typing import Any

import numpy as np

import acc
from options import positive_number


def normal_cdf(x: Any) -> Any:
    return 0.5 + 0.5 * acc.erf(x * 0.5**0.5)


@acc.jit(contract=True)
def price(spot: Any, strike: Any, years: Any, rate: float, volatility: float) -> Any:
    """The prices of the calls and of the puts."""
    spread = volatility * acc.sqrt(years)
    d1 = (acc.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * acc.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strikes", type=positive_number, nargs="*", default=[90, 100, 110])
    parser.add_argument("--spot", type=positive_number, default=100.0)
    parser.add_argument("--years", type=positive_number, default=1.0)
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--volatility", type=positive_number, default=0.2)
    o = parser.parse_args()
    calls, puts = price(o.spot, np.array(o.strikes, float), o.years, o.rate, o.volatility)
    for strike, call, put in zip(o.strikes, calls.tolist(), puts.tolist(), strict=True):
        print(f"strike {strike:g}: call {call:.4f}, put {put:.4f}")


if __name__ == "__main__":
    main()
