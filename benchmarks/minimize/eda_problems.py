"""Vectorised test functions of the EDA benchmarks. Each has the minimum 0 at `optimum`."""

import numpy as np

TARGET = 1e-10


def make_sphere(optimum):
    return lambda x: ((x - optimum) ** 2).sum(axis=1)


def make_ellipsoid(optimum):
    weights = np.logspace(0, 6, len(optimum))
    return lambda x: (x - optimum) ** 2 @ weights


def make_rotated_ellipsoid(optimum):
    dim = len(optimum)
    rotation = np.linalg.qr(np.random.default_rng(dim).standard_normal((dim, dim)))[0]
    evaluate_ellipsoid = make_ellipsoid(np.zeros(dim))
    return lambda x: evaluate_ellipsoid((x - optimum) @ rotation)
