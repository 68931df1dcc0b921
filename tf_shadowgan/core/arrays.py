"""Faster equivalents of NumPy operations that a frame calls often."""

import numpy as np

_MAX_SERIAL_PRODUCT_SIZE = 262_144
"""OpenBLAS starts its threads for more multiplications than this. They then spin, and take a core from other stages."""


def multiply_matrices(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right` for 2D arrays with a short inner axis, on the calling thread alone."""
    product = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    if len(left) >= right.shape[1]:
        step = max(_MAX_SERIAL_PRODUCT_SIZE // max(right.size, 1), 1)
        for start in range(0, len(left), step):
            np.matmul(left[start : start + step], right, out=product[start : start + step])
    else:
        step = max(_MAX_SERIAL_PRODUCT_SIZE // max(left.size, 1), 1)
        for start in range(0, right.shape[1], step):
            np.matmul(left, right[:, start : start + step], out=product[:, start : start + step])
    return product
