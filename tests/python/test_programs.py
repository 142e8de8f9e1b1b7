"""Files that other programs really write, with unequal masses and several frames, give those programs' own figures.

LIGGGHTS and YADE are large, so `scripts/test programs` runs their tests, and the other tiers leave them out.
"""

import subprocess
from pathlib import Path

import ase
import ase.io
import gsd.hoomd
import numpy as np
import pytest
from conftest import run
from foreign import SIDE, SPHERES, M, N, R, X, assert_read, data, gsd_frame, masses_of, write, write_gsd
from lammps import lammps
from pytest import approx

EXACT = "%.17g"


def assert_as_listed(listing, *arguments, has_masses=True):
    """`listing` has the program's own id, mass and number of contacts of each grain."""
    _, masses, contacts = listing[np.argsort(listing[:, 0])].T
    assert run("analyze", *arguments)["coordination"] == contacts.tolist() and contacts.sum() > len(contacts)
    assert len(set(masses)) > 2 and masses_of(*arguments) == approx(masses if has_masses else 1, rel=1e-9)


@pytest.mark.parametrize(
    "style", ["sphere", "hybrid sphere molecular", "hybrid molecular sphere", "hybrid dipole sphere"]
)
def test_lammps(style):
    lammps(f"""
        atom_style {style}
        comm_modify vel yes
        lattice fcc 1.3
        region box block -2 2 -1 2 0 3
        create_box 2 box
        create_atoms 1 box
        set group all type/fraction 2 0.4 16
        set type 1 diameter 1.0 density 2500
        set type 2 diameter 1.2 density 7800
        set atom 1*9 density 900
        {"mass * 1" if "dipole" in style or "molecular" in style else ""}
        displace_atoms all random 0.03 0.03 0.03 16 units box
        pair_style gran/hooke 1e4 0 0 0 0 0
        pair_coeff * *
        compute contacts all contact/atom
        fix move all nve/sphere
        timestep 0.01
        dump frames all custom 50 run.dump id x y z diameter mass
        dump_modify frames format float {EXACT}
        dump own all custom 50 own.* id mass c_contacts
        dump_modify own header no format float {EXACT}
        run 100
        write_data last.data
    """)
    for frame in range(3):
        assert_as_listed(np.loadtxt(f"own.{50 * frame}"), f"run.dump --frame {frame}")
    assert_as_listed(np.loadtxt("own.100"), "last.data")


def test_lammps_finds_the_masses_that_we_write():
    run("convert", write("a.data", data(SPHERES)), "b.npz")
    run("convert b.npz c.data")
    lammps(
        "atom_style sphere\nread_data c.data\n"
        f"write_dump all custom m mass modify header no sort id format float {EXACT}"
    )
    assert np.loadtxt("m") == approx(M, rel=1e-14)


@pytest.mark.parametrize("name", ["a.xyz", "a.xyz.gz"])
def test_ase(name):
    frames = [ase.Atoms(f"Si{N}", X, cell=[SIDE] * 3, pbc=True, masses=M * factor) for factor in (1, 2)]
    for frame in frames:
        frame.arrays["radius"], frame.info["kT"] = R, 0.1
    ase.io.write(name, frames)
    for frame, atoms in enumerate(ase.io.read(name, ":")):
        assert_read(name, f"--frame {frame}", masses=atoms.get_masses())
    run("convert", name, f"back.{name}")
    assert ase.io.read(f"back.{name}").get_masses() == approx(2 * M)


def test_gsd():
    write_gsd("a.gsd", gsd_frame(diameter=2 * R, mass=M), gsd_frame(), gsd_frame(mass=3 * M))
    with gsd.hoomd.open("a.gsd") as frames:
        for index, frame in enumerate(frames):
            assert_read(f"a.gsd --frame {index}", masses=frame.particles.mass)
    run("convert a.gsd back.gsd")
    with gsd.hoomd.open("back.gsd") as frames:
        assert frames[0].particles.mass == approx(3 * M, rel=1e-6)


@pytest.mark.heavy
def test_liggghts():
    write("start.data", data(SPHERES))
    script = f"""
        atom_style granular
        atom_modify map array
        newton off
        communicate single vel yes
        units si
        soft_particles yes
        read_data start.data
        neighbor 0.1 bin
        fix young all property/global youngsModulus peratomtype 1e5 1e5
        fix poisson all property/global poissonsRatio peratomtype 0.3 0.3
        fix restitution all property/global coefficientRestitution peratomtypepair 2 0.5 0.5 0.5 0.5
        fix friction all property/global coefficientFriction peratomtypepair 2 0.3 0.3 0.3 0.3
        pair_style gran model hertz tangential history
        pair_coeff * *
        compute contacts all contact/atom
        fix move all nve/sphere
        timestep 0.01
        dump frames all custom 50 run.dump id type x y z radius mass
        dump_modify frames format "%d %d {f"{EXACT} " * 5}"
        dump own all custom 50 own.* id mass c_contacts
        dump_modify own format "%d {EXACT} %g"
        run 100
        write_data last.data
    """
    done = subprocess.run(["liggghts", "-log", "none"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    for frame in range(3):
        assert_as_listed(np.loadtxt(f"own.{50 * frame}", skiprows=9), f"run.dump --frame {frame}")
    assert_as_listed(np.loadtxt("own.100", skiprows=9), "last.data")


@pytest.mark.heavy
def test_yade():
    Path("script.py").write_text(f"""
from yade import export, pack
O.periodic = True
O.cell.setBox({SIDE}, {SIDE}, {SIDE})
kinds = [O.materials.append(FrictMat(young=1e5, density=density)) for density in (2500, 7800)]
for index, (centre, radius) in enumerate(zip({X.tolist()}, {R.tolist()})):
    O.bodies.append(sphere(centre, radius, material=kinds[index % 2]))
O.engines[1].verletDist = 0
O.engines = O.engines[:3]
O.dt = 1e-9
O.step()
with open("own", "w") as own:
    for body in O.bodies:
        print(body.id, body.state.mass, len([it for it in body.intrs() if it.isReal]), file=own)
export.text("plain.txt")
export.textExt("numbered.txt", "id_x_y_z_r_matId")
export.textExt("weighed.txt", "x_y_z_r_attrs", comment="mass", attrs=["b.state.mass"])
spheres = pack.SpherePack()
spheres.fromSimulation()
spheres.save("pack.txt")
""")
    done = subprocess.run(["yade", "-n", "-x", "script.py"], capture_output=True, text=True)
    assert Path("pack.txt").exists(), done.stdout + done.stderr
    own = np.loadtxt("own")
    for name in "plain.txt --box 4,4,4 --columns x,y,z,r", "numbered.txt --box 4,4,4", "pack.txt":
        assert_as_listed(own, name, has_masses=False)
    assert run("analyze weighed.txt --box 4,4,4")["coordination"] == own[:, 2].tolist()
    assert masses_of("weighed.txt", "--box 4,4,4") == approx(own[:, 1], rel=1e-5)
