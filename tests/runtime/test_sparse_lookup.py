"""The lookup in detail cells only, compared with a lookup at every pixel."""

import numpy as np
import pytest
from box_scenes import make_box_scene, make_table_boxes

from tf_shadowgan.runtime.shadows.cell_grid import CellGrid, CellList, find_adjacent_cells
from tf_shadowgan.runtime.shadows.lookup import ReceiverSurface

MAX_LEVEL_DIFFERENCE = 3


@pytest.mark.parametrize("cell_pixels", [1, 2, 5, 8])
def test_cell_list_and_upsampling_interpolate_at_the_pixel_centres(cell_pixels):
    size = 10 * cell_pixels + 3, 6 * cell_pixels + 2
    grid = CellGrid(np.array([3 / size[0] + 1e-9, 2 / size[1] + 1e-9, 1, 1]), size, 10)
    columns, rows = grid.get_node_pixels()
    field, cells = columns + 100 * rows, (2, 1, 7, 4)
    left, top, width, height = grid.get_pixel_rect(cells)
    expected = np.arange(left, left + width) + 100 * np.arange(top, top + height)[:, None]
    pixels = grid.upsample_field(field, cells)
    np.testing.assert_allclose(pixels, expected, atol=0.01)

    cell_list = CellList(grid, np.ravel_multi_index(([1, 4, 2], [2, 8, 5]), grid.shape))
    cell_list.write_pixels(-cell_list.interpolate_field(field), pixels, cells)
    assert grid.cell_pixels == cell_pixels and np.count_nonzero(pixels < 0) == 3 * cell_pixels**2
    np.testing.assert_allclose(np.abs(pixels), expected, atol=0.01)


@pytest.mark.parametrize("softness", [0, 2, 15])
@pytest.mark.parametrize("description", ["mesh", "depths"])
def test_sparse_lookup_equals_dense_lookup(caster, monkeypatch, description, softness):
    boxes, step = make_table_boxes(leg_width=0.01), ((0.7, 0, -1), (1.5, 0.2, 0.2))
    scene = make_box_scene(boxes, [step], size=(1280, 960), softness=softness)
    inputs = scene.make_object_inputs(description, boxes)
    sparse = scene.cast_shadow(caster, **inputs).layer
    monkeypatch.setattr(ReceiverSurface, "find_edge_cells", lambda self: find_adjacent_cells(self.look_up_nodes() >= 0))
    dense = scene.cast_shadow(caster, **inputs).layer
    assert dense.min() < 200 and not np.array_equal(sparse, dense)
    assert np.abs(sparse.astype(int) - dense).max() <= MAX_LEVEL_DIFFERENCE
