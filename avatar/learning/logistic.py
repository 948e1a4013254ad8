"""The logistic function and its integral, in forms that are quick in single precision."""

import numpy as np


def logistic(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def softplus(logits: np.ndarray) -> np.ndarray:
    return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
