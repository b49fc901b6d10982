"""Black-Scholes, against SciPy's normal distribution."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from black_scholes import price

from .case import Case, Peer, sample


def reference(spot: Any, strike: Any, years: Any, rate: float, volatility: float) -> Any:
    forward, deviation = spot * np.exp(rate * years), volatility * np.sqrt(years)
    d1, d2 = (np.log(forward / strike) / deviation + sign * deviation / 2 for sign in (1, -1))
    call, put = forward * ndtr(d1) - strike * ndtr(d2), strike * ndtr(-d2) - forward * ndtr(-d1)
    return np.exp(-rate * years) * np.array([call, put])


def _price(xp: Any, erf: Any, *inputs: Any) -> Any:
    spot, strike, years, rate, volatility = inputs
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    n1, n2 = [0.5 + 0.5 * erf(d * 0.5**0.5) for d in (d1, d1 - spread)]
    call = spot * n1 - discounted * n2
    return call, call - spot + discounted


def with_jax(*inputs: Any) -> Any:
    import jax

    return _price(jax.numpy, jax.lax.erf, *inputs)


def with_torch(*inputs: Any) -> Any:
    import torch

    return _price(torch, torch.erf, *inputs)


def case(small: bool) -> Case:
    count, rng = 1001 if small else 2**26, np.random.default_rng(0)
    ranges = (5, 30), (1, 100), (0.25, 10)
    options = [low + (high - low) * rng.random(count, np.float32) for low, high in ranges]
    market = 0.02, 0.3

    def check(prices: Any) -> None:
        at = sample(count, 100_000)
        spot, strike, years = (x[at].astype(float) for x in options)
        wanted = reference(spot, strike, years, *market)
        np.testing.assert_allclose([x[at] for x in prices], wanted, atol=1e-4)

    peers = [Peer("JAX", with_jax), Peer("Inductor", with_torch)]
    return Case("Black-Scholes", f"{count:,} options", price, [*options, *market], check, peers)
