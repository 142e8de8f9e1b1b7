"""The MATLAB wrappers, run in Octave."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from audit import recompute
from conftest import octave, run
from pytest import approx
from scipy.io import loadmat, savemat


def packed(call):
    file, *others = octave(f"[file, others] = {call}; printf('%s\\n', file, others{{:}})").splitlines()
    found = recompute(file)
    assert found.residual < 1e-5 and "protocol: verlet" in found.file["strConfig"]
    return Path(file), others, found


def test_a_bare_call_makes_the_default_packing_and_prints_nothing():
    assert octave("pack") == ""
    assert run("pack --protocol verlet")["skipped"]


def test_3d_and_hertz():
    file, _, found = packed("pack(40, 50, 2, 1.2, 3, 1e-2, 7, false, 1, 1, 1, false, 'out/', struct('hertzian', true))")
    assert file == Path("out/3D_N40_P0.01_Width3_Seed7_Hertz.mat")
    assert (found.stiffness, set(found.full["vecDiameter"]), found.file["scalMass"]) == (50, {2, 2.4}, 3)


def test_hertz_starts_from_any_seed():
    call = "pack(400, 100, 1, 1.4, 1, 0.01, seed, false, 1, 1, 0, false, 'out', struct('hertzian', true))"
    octave(f"for seed = 1:5; {call}; end")
    assert [recompute(file).residual < 1e-8 for file in Path("out").iterdir()] == [True] * 5


def test_friction_with_its_sidecar():
    options = "struct('flagFrictionOn', true, 'scalTangentialK', 0.5, 'scalGammaNormal', 0.1, 'saveFrictionalState', 1)"
    _, (sidecar,), _ = packed(f"pack(40, [], [], [], [], 1e-2, [], [], [], [], [], [], [], {options})")
    state = loadmat(sidecar, simplify_cells=True)["fricState"]
    assert (state["mu"], state["Kt"], state["gammaNormal"]) == (0.5, 50, 0.1)


def test_tiling_with_eigenmodes():
    file, (tiled,), found = packed("pack(30, 100, 1, 1.4, 1, 1e-2, 1, false, 2, 1, 0, true)")
    assert tiled.endswith("_TiledX2Y1.mat") and not found.file["boolPrestress"]
    assert np.diag(found.file["matEigenValues"]) == approx(run("modes --unstressed", file)["omega_squared"], abs=1e-9)
    assert len(loadmat(tiled)["matEigenValues"]) == 4 * found.file["N"]


def test_the_engine_and_the_protocol_are_options():
    options = "struct('backend', 'gpu', 'threads', 1, 'protocol', 'quench')"
    found = recompute(octave(f"printf('%s', pack(30, [], [], [], [], 1e-2, [], [], [], [], [], [], [], {options}))"))
    assert found.file["strBackend"] == "gpu" and "protocol: quench" in found.file["strConfig"]


def test_matlabs_own_libraries_are_kept_from_the_drivers():
    """An empty library stands in for MATLAB's old libstdc++, with which no driver of Mesa loads."""
    folder = Path("MATLAB/R2024a/sys/os/glnxa64").resolve()
    folder.mkdir(parents=True)
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", folder / "libstdc++.so.6"], check=True)
    path = f"{folder}:/absent"
    assert run("devices", env={"LD_LIBRARY_PATH": path})["adapters"] == []
    call = "pack(30, [], [], [], [], 1e-2, [], [], [], [], [], [], [], struct('backend', 'gpu'))"
    assert octave(f"setenv('LD_LIBRARY_PATH', '{path}'); {call}; printf('%s', getenv('LD_LIBRARY_PATH'))") == path


def test_a_path_stays_a_path():
    folder = 'it\'s "a" $(touch pwned); `b` %s \\n µ'
    Path("t m'p").mkdir()
    Path("call.m").write_text(
        f"pack(30, [], [], [], [], 1e-2, 1, 0, 1, 1, 0, 0, '{folder.replace(chr(39), 2 * chr(39))}')"
    )
    octave("setenv('TMPDIR', [pwd '/t m''p']); call")
    assert (
        len(list(Path(folder).glob("*.mat"))) == 1 and not Path("pwned").exists() and not list(Path("t m'p").iterdir())
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("pack(3)", "grainpack:input the box of 3"),
        ("pack('many')", "N must be"),
        ("pack(30, [1 2])", "K must be"),
        ("pack(30, [], [], [], [], [], 1.5)", "seed must be"),
        ("pack(30, [], [], [], [], [], [], [], [], [], [], [], [], struct('hertz', 1))", "options.hertz is unknown"),
        (f"pack({'[], ' * 13}struct('backend', 'cuda'))", "choose one of auto, gpu, cpu"),
        (f"pack({'[], ' * 13}struct('protocol', 2))", "protocol must be one line"),
        (f"pack({'[], ' * 13}struct('threads', 0))", "threads must be"),
        ("cleanRats(ones(4, 3), ones(4, 1), 5, 5)", "positions must be"),
        ("cleanRats(eye(2), 1, 5, 5)", "radii must"),
        ("cleanRats(eye(2), [1 -1], 5, 5)", "radius"),
        ("setenv('PATH', '/absent'); pack", "on the PATH"),
    ],
)
def test_failures_become_errors(call, words):
    assert words in octave(f"try; {call}; catch failure; printf('%s %s', failure.identifier, failure.message); end")


@pytest.mark.parametrize(
    ("dim", "rest", "periodic", "least"),
    [
        (2, "", False, 3),
        (2, ", []", False, 3),
        (2, ", [], true", True, 3),
        (2, ", [], true, 0.5", True, 2),
        (3, ", box(3)", False, 4),
        (3, ", box(3), true, 0.5", True, 4),
    ],
)
def test_each_form_of_clean_rats_matches_brute_force(dim, rest, periodic, least):
    found = recompute(
        run(f"pack -n 150 --dim {dim} --aspect 2,1{',1' * (dim - 2)} --pressure 0.02 --friction 0.2")["file"]
    )
    savemat("in.mat", {"x": found.x, "r": found.radius[:, None], "box": found.box})
    code = f"load in.mat; [x, r, keep] = cleanRats(x, r, box(2), box(1){rest}); assert(islogical(keep));"
    result = json.loads(octave(code + "disp(jsonencode(struct('x', x, 'r', r, 'keep', keep)))"))
    x = found.x[:, 0]
    touching = found.touching & (periodic | (abs(x[:, None] - x) < found.box[0] / 2))
    at_wall = (not periodic) & (np.minimum(x, found.box[0] - x) < found.radius)
    keep = np.ones(len(x), bool)
    for _ in x:
        keep &= touching[:, keep].sum(axis=1) + 2 * at_wall >= least
    assert result["keep"] == list(keep) and keep.any()
    assert np.array(result["x"]) == approx(found.x[keep]) and result["r"] == approx(found.radius[keep])
