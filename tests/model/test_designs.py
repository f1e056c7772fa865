import numpy as np
import pytest
from scipy.spatial import KDTree

from gpstudy.model.designs import DESIGNS
from gpstudy.model.geometry import fill_distance, grid_geometry, separation_radius


def points(name, n, d):
    return DESIGNS[name].points(n, d, np.random.default_rng(1))


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("d", [1, 2, 3, 6])
def test_designs_are_nested_distinct_and_inside_the_open_cube(name, d):
    x = points(name, 700, d)
    assert len(np.unique(x, axis=0)) == 700
    assert ((x > 0) & (x < 1)).all()
    assert np.array_equal(points(name, 300, d), x[:300])


def test_dyadic_levels_are_complete_lattices():
    assert DESIGNS["dyadic"].sizes(4095, 2) == [9, 49, 225, 961, 3969]
    assert points("dyadic", 7, 1).ravel().tolist() == [0.5, 0.25, 0.75, 0.125, 0.375, 0.625, 0.875]
    assert sorted(map(tuple, 8 * points("dyadic", 343, 3))) == sorted(
        map(tuple, np.argwhere(np.ones((7, 7, 7))) + 1)
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_the_mesh_ratio_stays_small_exactly_where_a_design_says_so(name):
    x = points(name, 16129, 2)
    assert (fill_distance(x) / separation_radius(x) < 7) == DESIGNS[name].quasi_uniform(2)


@pytest.mark.parametrize(("name", "n"), [("random", 200), ("kronecker", 500), ("dyadic", 225)])
def test_fill_distance_matches_a_fine_mesh(name, n):
    x, mesh = points(name, n, 2), np.argwhere(np.ones((601, 601))) / 600
    on_mesh = KDTree(x).query(mesh)[0].max()
    assert on_mesh * (1 - 1e-3) <= fill_distance(x) <= on_mesh + 0.71 / 600


@pytest.mark.parametrize(("n", "d"), [(31, 1), (225, 2), (343, 3)])
def test_a_grids_geometry_is_that_of_its_points(n, d):
    x = points("dyadic", n, d)
    assert grid_geometry(DESIGNS["dyadic"].grid(n, d)) == pytest.approx(
        (fill_distance(x), separation_radius(x))
    )
