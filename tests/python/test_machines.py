"""Limits on memory, sizes that a format cannot hold, schedulers' variables, and the self-test."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY, ROOT, run

MB = 10**6
each_cap = pytest.mark.parametrize("cap", ["ulimit -v", "ulimit -d", "cgroup"])


def capped(cap, megabytes, arguments, code):
    prefix = {
        "ulimit -v": ["prlimit", f"--as={megabytes * MB}"],
        "ulimit -d": ["prlimit", f"--data={megabytes * MB}"],
        "cgroup": [ROOT / "tests/python/mock-cgroup", str(megabytes * MB)],
    }[cap]
    done = subprocess.run([*prefix, BINARY, *arguments.split(), "--json"], capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


@each_cap
def test_a_refusal_gives_the_need_and_the_limit(cap):
    for command in "pack -n 4e6", "pack -n 5000 --eig", "pack --tile 300x300":
        error = capped(cap, 600, command, 2)["error"]
        assert cap in error and "allows 600 MB" in error and int(re.search(r"about (\d+) MB", error)[1]) > 600
    assert not Path("junkyard").exists()
    assert capped(cap, 600, "pack", 0)["converged"]


def test_a_packing_too_large_to_analyse_is_refused():
    run("tile", run("pack")["file"], "60x60 -o large.npz")
    assert "a packing of 360000 grains" in capped("cgroup", 110, "verify large.npz", 2)["error"]
    assert "matrix needs" in capped("cgroup", 300, "moduli large.npz", 2)["error"]
    assert capped("cgroup", 300, "verify large.npz", 0)["converged"]


def test_an_allocation_that_no_estimate_foresees_is_no_abort():
    """A pipe states no length."""
    command = f"yes '1 2 3' | prlimit --as={500 * MB} {BINARY} verify /dev/stdin --json"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2 and "ulimit allows 500 MB" in json.loads(done.stdout)["error"]


def test_jobs_side_by_side_share_the_memory():
    Path("jobs.toml").write_text("n = 700\npressure = 0.01\nseed = [1, 2, 3]\neig = true\nthreads = 3")
    report = capped("cgroup", 130, "sweep jobs.toml", 0)
    assert report["converged"] == 3 and "lets 1 of these jobs run at a time" in report["stderr"]


def test_a_result_too_large_for_its_format_is_refused_before_the_run():
    for flags in "-n 7e7 --dim 3", "-n 2e7 --dim 3 --friction", "-n 1e6 --tile 10x9":
        assert "--format npz" in run("pack", flags, code=2)["error"]
    assert "friction state" in run("pack -n 2e7 --friction --save-friction-state --format npz", code=2)["error"]
    assert ".mat" in run("pack --format npz --eig", code=2)["error"]


def test_an_npz_result_holds_all_that_a_mat_does():
    flags = "pack -n 60 --friction 0.4 --law hertz --virial-pressure 0.3 --walls y --tile 2x1 --format"
    mat, npz = run(flags, "mat"), run(flags, "npz")
    assert npz["file"] == mat["file"].removesuffix("mat") + "npz" and npz["other_files"][0].endswith("_TiledX2Y1.npz")
    run("convert", npz["file"], "back.mat")
    assert Path("back.mat").read_bytes() == Path(mat["file"]).read_bytes()
    provenance = json.loads(np.load(npz["file"])["grainpack_provenance"].item())
    assert (provenance["virial_pressure_target"], provenance["steps"]) == (0.3, npz["steps"])
    assert run(flags, "npz")["skipped"] and "kt_ratio" in run(flags, "npz --kt-ratio 0.5", code=2)["error"]


def test_a_pile_is_refused_by_every_command():
    centres = np.vstack([np.random.default_rng(1).uniform(1, 1.1, (20_000, 2)), [[900, 900]]])
    np.savez("pile.npz", positions=centres, radii=0.5, box=[1000, 1000], periodic=True)
    for command in (
        *("analyze", "verify", "clean", "modes", "moduli", "plot -o a.png"),
        *("relax -o a.mat --backend cpu", "relax -o a.mat --backend gpu"),
    ):
        assert "piled" in run(command, "pile.npz", code=2)["error"]


def test_an_allocated_card_that_cannot_be_found_is_named():
    for flags, code in ("-n 20000 --max-steps 1", 3), ("-n 30 --backend gpu", 0):
        report = run("pack", flags, code=code, env={"CUDA_VISIBLE_DEVICES": "MIG-1"})
        assert "warning: CUDA_VISIBLE_DEVICES allocates the GPU MIG-1" in report["stderr"]
    assert "warning" not in run("pack -n 31", env={"CUDA_VISIBLE_DEVICES": "MIG-1"})["stderr"]


def test_the_self_test_passes_and_needs_an_adapter():
    report = run("devices --check")
    assert report["passed"] and len(report["verdicts"]) == len(report["adapters"]) > 0
    absent = {"VK_DRIVER_FILES": "/absent", "VK_ICD_FILENAMES": "/absent"}
    assert not run("devices --check", code=1, env=absent)["passed"]


def test_a_limit_on_data_counts_only_what_is_written():
    def pack(grains):
        flags = f"pack -n {grains} --packing-fraction 0.3 --backend cpu --threads 1".split()
        return subprocess.run(["prlimit", f"--data={64 * MB}", BINARY, *flags], capture_output=True, text=True)

    assert pack(20_000).returncode == 0 and "ulimit -d" in pack(200_000).stderr


def test_a_script_asks_for_cores_in_one_way():
    Path("a.toml").write_text('n = 24\n[slurm]\noptions = ["--gres=gpu:1", "--cpus-per-gpu=4"]\n')
    script = Path(run("sweep a.toml --slurm")["script"]).read_text()
    assert "#SBATCH --cpus-per-gpu=4" in script and "#SBATCH --cpus-per-task" not in script
