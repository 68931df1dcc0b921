"""Rasterises the silhouette of a mesh from winding numbers.

With every projected triangle oriented alike, a pixel's winding number counts the triangles that cover it. An edge
between two triangles that face the same way cancels, so only the contour edges are scanned.
"""

import numpy as np

from ..core.camera import Size

_MAX_CROSSINGS_PER_PIXEL = 4
"""Beyond this, as in a soup of long triangles, a ray for each pixel is faster and needs less memory."""


class SilhouetteRasteriser:
    """Holds the edges of the triangles `faces` (F, 3)."""

    def __init__(self, faces: np.ndarray) -> None:
        self._corners = faces.T.astype(np.intp, order="C")
        starts, ends, vertex_count = self._corners, np.roll(self._corners, -1, axis=0), int(faces.max()) + 1
        keys = np.minimum(starts, ends) * vertex_count + np.maximum(starts, ends)
        edge_keys, self._face_edges = np.unique(keys.ravel(), return_inverse=True)
        self._edge_vertices = np.array(np.divmod(edge_keys, vertex_count))
        self._face_edge_signs = np.sign(ends - starts).astype(np.float32)

    def rasterise_coverage(self, x: np.ndarray, y: np.ndarray, size: Size) -> np.ndarray | None:
        """Return whether a triangle covers the centre of each pixel, or None if tracing rays would be faster.

        `x` and `y` (V,) are the vertices in pixels. They must be inside the image of `size`, left of its last column.
        """
        (x0, x1, x2), (y0, y1, y2) = x.take(self._corners), y.take(self._corners)
        orientations = np.sign((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0))
        windings = np.bincount(self._face_edges, (self._face_edge_signs * orientations).ravel())
        edges = np.flatnonzero(windings != 0)
        vertices = self._edge_vertices.take(edges, axis=1)
        # Each edge runs downward, so that copies of it between duplicated vertices round alike.
        is_downward = y.take(vertices[1]) > y.take(vertices[0])
        vertices = np.where(is_downward, vertices, vertices[::-1])
        (top_x, bottom_x), (top_y, bottom_y) = x.take(vertices), y.take(vertices)
        first_rows = np.ceil(top_y).astype(np.intp)
        row_counts = np.ceil(bottom_y).astype(np.intp) - first_rows
        width, height = size
        if row_counts.sum() > _MAX_CROSSINGS_PER_PIXEL * width * height:
            return None

        owners = np.repeat(np.arange(len(edges)), row_counts)
        rows = np.arange(len(owners)) + (first_rows + row_counts - row_counts.cumsum())[owners]
        fractions = (rows - top_y[owners]) / (bottom_y - top_y)[owners]
        columns = np.ceil(top_x[owners] + fractions * (bottom_x - top_x)[owners]).astype(np.intp)
        steps = np.zeros(width * height, np.int32)
        edge_steps = np.where(is_downward, windings[edges], -windings[edges]).astype(np.int32)
        np.add.at(steps, rows * width + columns, edge_steps[owners])
        return (steps.cumsum(dtype=np.int32) != 0).reshape(height, width)
