"""The Python calls for structure, pore space and events."""

import grainpack
import numpy as np
import pytest
from pytest import approx
from test_simulation import jammed


def test_cells_profiles_and_voxels_agree_on_the_porosity():
    packing = jammed("discs")
    cells = grainpack.voronoi(packing)
    assert cells["volume"].sum() == approx(packing.box.prod()) and cells["neighbors"].sum() == 6 * len(packing)
    porosity = 1 - packing.summary.packing_fraction
    assert grainpack.profile(packing, "y", 7)["porosity"].mean() == approx(porosity)
    voxels = grainpack.voxelize(packing, 0.02)
    assert voxels.values.shape == tuple(voxels.counts[::-1])
    assert 1 - voxels.values.mean() == approx(voxels.porosity) == approx(porosity, abs=2e-3)
    assert 0.5 < grainpack.bond_order(packing)["psi6"].mean() < 0.9


def test_the_first_shell_is_the_direct_sum():
    packing = jammed("discs")
    waves = 2 * np.pi / packing.box[0] * np.array([[1, 0], [0, 1], [1, 1], [1, -1]])
    direct = abs(np.exp(1j * packing.positions @ waves.T).sum(axis=0)) ** 2 / len(packing)
    assert grainpack.structure_factor(packing)["s"][0] == approx(direct.mean(), rel=1e-6)


@pytest.mark.parametrize("name", ["gaps", "force_distribution", "pair_correlation"])
def test_a_list_of_packings_is_pooled(name):
    packings = [grainpack.pack(200, pressure=0.01, seed=seed) for seed in (1, 2, 3)]
    pooled = getattr(grainpack, name)(packings, 8, out="pooled.csv")
    _, values, *_ = pooled.columns
    assert np.genfromtxt("pooled.csv", delimiter=",", names=True)[f"{values}_error"] == approx(
        pooled[f"{values}_error"]
    )
    if name == "gaps":
        assert pooled.values == approx(np.mean([grainpack.gaps(packing, 8).values for packing in packings], axis=0))


def test_the_lowest_modes_are_counted():
    packing = jammed("discs")
    found = grainpack.mode_distribution(packing, 4, lowest=12, log_bins=True)
    assert found["cumulative"][-1] == approx(10 / (2 * packing.summary.n_backbone))


def test_events_and_the_period():
    cycled = grainpack.deform(jammed("discs"), shear=0.03, step=1e-3, cycles=40, until_limit_cycle=True)
    assert cycled.period and (cycled.events["energy_drop"] > 0).all() and len(cycled.events["strain"])
    assert grainpack.deform(jammed("rough discs"), axial=1e-3).events is None
