"""Dense linear algebra, by the loops of a textbook."""

import numpy as np

from .program import program


def positive_definite(rng, n):
    a = rng.random((n, n))
    return a @ a.T / n + np.eye(n)


@program(lambda rng, n: (positive_definite(rng, n),), small=(11,), real=(500,))
def cholesky(A):
    n = len(A)
    L = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            s = A[i, j] - np.dot(L[i, :j], L[j, :j])
            L[i, j] = np.sqrt(s) if i == j else s / L[j, j]
    return L


@program(lambda rng, n: (positive_definite(rng, n),), small=(10,), real=(400,))
def crout(A):
    n = A.shape[0]
    for j in range(n):
        for i in range(j, n):
            A[i, j] -= A[i, :j] @ A[:j, j]
        for i in range(j + 1, n):
            A[j, i] = (A[j, i] - A[j, :j] @ A[:j, i]) / A[j, j]


@program(lambda rng, n: (rng.normal(size=(n, n)), rng.random(n)), small=(12,), real=(700,))
def gaussian_elimination(A, b):
    A, b = A.copy(), b.copy()
    n = len(b)
    for k in range(n - 1):
        p = k + np.argmax(np.abs(A[k:, k]))
        if p != k:
            A[[k, p]] = A[[p, k]]
            b[k], b[p] = b[p], b[k]
        factors = A[k + 1 :, k] / A[k, k]
        A[k + 1 :, k:] -= np.outer(factors, A[k, k:])
        b[k + 1 :] -= factors * b[k]
    x = np.zeros(n)
    for i in reversed(range(n)):
        x[i] = (b[i] - A[i, i + 1 :] @ x[i + 1 :]) / A[i, i]
    return x


@program(lambda rng, m, n: (rng.normal(size=(m, n)),), small=(13, 9), real=(500, 300))
def householder_qr(A):
    m, n = A.shape
    Q = np.eye(m)
    R = A.copy()
    for k in range(n):
        v = R[k:, k].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        v /= np.linalg.norm(v)
        R[k:, k:] -= 2 * np.outer(v, v @ R[k:, k:])
        Q[:, k:] -= 2 * np.outer(Q[:, k:] @ v, v)
    return Q, np.triu(R)


@program(lambda rng, n: (positive_definite(rng, n), rng.random(n)), small=(14,), real=(3000,))
def conjugate_gradient(A, b, tol=1e-10):
    x = np.zeros_like(b)
    r = b - A @ x
    p = r.copy()
    rs = r @ r
    for _ in range(len(b)):
        Ap = A @ p
        alpha = rs / (p @ Ap)
        x += alpha * p
        r -= alpha * Ap
        rs_new = r @ r
        if np.sqrt(rs_new) < tol:
            return x
        p = r + rs_new / rs * p
        rs = rs_new
    return x


@program(
    lambda rng, n: (rng.random(n - 1), 4 + rng.random(n), rng.random(n - 1), rng.random(n)),
    small=(20,),
    real=(300_000,),
)
def tridiagonal(lower, diagonal, upper, rhs):
    n = rhs.size
    d, x = diagonal.copy(), rhs.copy()
    for i in range(1, n):
        w = lower[i - 1] / d[i - 1]
        d[i] -= w * upper[i - 1]
        x[i] -= w * x[i - 1]
    x[-1] /= d[-1]
    for i in range(n - 2, -1, -1):
        x[i] = (x[i] - upper[i] * x[i + 1]) / d[i]
    return x


@program(
    lambda rng, n, k: (rng.random((n, n)), rng.random((n, k)), 1.5, 0.5),
    small=(9, 10),
    real=(300, 200),
)
def rank_k_update(C, A, alpha, beta):
    for i in range(C.shape[0]):
        row = C[i, i:]
        row *= beta
        for k in range(A.shape[1]):
            row += alpha * A[i, k] * A[i:, k]
