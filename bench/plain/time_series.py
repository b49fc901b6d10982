"""Time series."""

import numpy as np

from .program import program


def prices(rng, *shape):
    return 100 * np.exp(np.cumsum(0.01 * rng.normal(size=shape), axis=0))


@program(lambda rng, n: (0.01 * rng.normal(size=n), 1e-5, 0.1, 0.85), small=(40,), real=(500_000,))
def garch_likelihood(returns, omega, alpha, beta):
    assert alpha + beta < 1, "the process must be stationary"
    variance = np.empty_like(returns)
    variance[0] = np.var(returns)
    for t in range(1, len(returns)):
        variance[t] = omega + alpha * returns[t - 1] ** 2 + beta * variance[t - 1]
    return -0.5 * np.sum(np.log(2 * np.pi * variance) + returns**2 / variance)


def gappy(rng, n):
    z = prices(rng, n)
    z[rng.random(n) < 0.2] = np.nan
    return (z,)


@program(gappy, small=(25,), real=(20_000,))
def kalman_filter(z, q=1e-3, r=0.5):
    F = np.array([[1.0, 1.0], [0.0, 1.0]])
    H = np.array([1.0, 0.0])
    x = np.array([np.nanmean(z), 0.0])
    P = np.eye(2)
    filtered = np.zeros((len(z), 2))
    for t, measured in enumerate(z):
        x = F @ x
        P = F @ P @ F.T + q * np.eye(2)
        if not np.isnan(measured):
            gain = P @ H / (H @ P @ H + r)
            x = x + gain * (measured - H @ x)
            P = (np.eye(2) - np.outer(gain, H)) @ P
        filtered[t] = x
    return filtered


@program(
    lambda rng, n, assets, w: (prices(rng, n, assets), w), small=(30, 3, 6), real=(5000, 200, 60)
)
def rolling_sharpe(close, window):
    returns = np.diff(np.log(close), axis=0)
    sharpe = np.full(returns.shape, np.nan)
    for t in range(window, len(returns) + 1):
        recent = returns[t - window : t]
        sharpe[t - 1] = np.sqrt(252) * recent.mean(axis=0) / recent.std(axis=0, ddof=1)
    drawdown = 1 - close / np.maximum.accumulate(close, axis=0)
    return sharpe, drawdown.max(axis=0)


@program(lambda rng, n, period: (prices(rng, n), period), small=(40, 4), real=(200_000, 24))
def holt_winters(y, period, alpha=0.3, beta=0.05, gamma=0.2):
    level = y[:period].mean()
    trend = (y[period : 2 * period].mean() - level) / period
    season = y[:period] - level
    squared_error = 0
    for t in range(period, len(y)):
        s = season[t % period]
        squared_error += (y[t] - level - trend - s) ** 2
        previous = level
        level = alpha * (y[t] - s) + (1 - alpha) * (level + trend)
        trend = beta * (level - previous) + (1 - beta) * trend
        season[t % period] = gamma * (y[t] - level) + (1 - gamma) * s
    forecast = [level + (h + 1) * trend + season[(len(y) + h) % period] for h in range(3)]
    return np.array(forecast), squared_error / len(y)


@program(lambda rng, n, lags: (prices(rng, n), lags), small=(50, 9), real=(1_000_000, 100))
def autocorrelation(x, lags):
    x = x - np.mean(x)
    acf = np.ones(lags + 1)
    for lag in range(1, lags + 1):
        acf[lag] = np.sum(x[lag:] * x[:-lag]) / np.sum(x * x)
    return acf
