"""Rounds a layer's weights so that its sums change least on the inputs that it will meet."""

import numpy as np

from tinyrl_gen.real import Floats

DAMPING = 0.003  # of the inputs' mean variance: it keeps weights near their own values where the samples say little
MOST_CORRELATED = 2048  # inputs; the work grows with their cube


class Rounder:
    def __init__(self, inputs: Floats) -> None:
        """It takes a row for each sample."""
        self._mean = inputs.mean(axis=0)
        self._inputs, self._factor = inputs - self._mean, None
        if inputs.shape[1] <= MOST_CORRELATED:
            scatter = self._inputs.T @ self._inputs
            self._order = np.argsort(-scatter.diagonal(), kind="stable")  # the liveliest leave most to make up for
            damping = DAMPING * scatter.diagonal().mean() * max(1, 8 * len(scatter) / len(inputs)) or 1.0
            self._inverse = np.linalg.inv(scatter + damping * np.eye(len(scatter)))
            self._factor = np.linalg.cholesky(self._inverse[np.ix_(self._order, self._order)])

    def refitted(self, weights: Floats, wanted: Floats) -> Floats:
        """Makes up for what the layers below have lost, by least squares."""
        if self._factor is None:
            return weights
        missing = wanted - wanted.mean(axis=0) - self._inputs @ weights.T
        return np.asarray(weights + missing.T @ self._inputs @ self._inverse)

    def rounded(self, weights: Floats, limit: int) -> Floats:
        """Each input's error is made up for by those not yet rounded, as in GPTQ (Frantar and others, 2022)."""
        if self._factor is None:
            return weights.round().clip(-limit, limit)
        found, errors = np.empty_like(weights), np.empty(weights.shape[::-1])
        for turn, column in enumerate(self._order):
            exact = weights[:, column] - self._factor[turn, :turn] @ errors[:turn]
            found[:, column] = exact.round().clip(-limit, limit)
            errors[turn] = (exact - found[:, column]) / self._factor[turn, turn]
        return found

    def biases(self, weights: Floats, wanted: Floats) -> Floats:
        """With which the sums are right on average."""
        return np.asarray(wanted.mean(axis=0) - weights @ self._mean)
