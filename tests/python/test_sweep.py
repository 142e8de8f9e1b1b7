"""Sweeps: their grid, their tables, shards and the Slurm script."""

import csv
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import run, start, wait_until
from pytest import approx

TOML = """
out = "study"
n = 32
law = ["hooke", "hertz"]
size_ratio = { from = 1.2, to = 1.4, step = 0.1 }
pressure = { from = 1e-3, to = 1e-2, count = 2, log = true }
seed = { from = 1, to = 3 }
"""
RON = """(
    seed: [1, 2, 3], pressure: [0.001, 0.01], law: [hooke, hertz],
    size_ratio: (from: 1.2, to: 1.4, count: 3), n: 32, out: "study",
)"""


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def sweep(text, flags="", code=0):
    Path("s.toml").write_text(text)
    return run("sweep s.toml", flags, code=code)


def test_ron_and_toml_list_the_same_jobs():
    Path("s.ron").write_text(RON, encoding="utf-16")
    jobs = sweep(TOML, "--dry-run")["list"]
    assert jobs == run("sweep s.ron --dry-run")["list"] and len({job["file"] for job in jobs}) == 36
    assert jobs[4]["file"] == "study/size_ratio=1.3/2D_N32_P0.001_Width6_Seed2.mat"
    assert not Path("study").exists()


def test_the_tables_hold_what_the_commands_give():
    report = sweep(TOML + "[summaries]\nmoduli = true\n")
    jobs, means = table(report["table"]), table(report["means"])
    assert (len(jobs), len(means), report["converged"]) == (36, 12, 36)
    job = jobs[-1]
    alone = run("pack -n 32 --law hertz --size-ratio 1.4 --pressure 0.01 --seed 3")
    assert Path("study", job["file"]).read_bytes() == Path(alone["file"]).read_bytes()
    assert float(job["z_backbone"]) == alone["z_backbone"]
    assert float(job["bulk"]) == approx(run("moduli", alone["file"])["bulk"])
    values = [float(job["packing_fraction"]) for job in jobs[-3:]]
    found = [float(means[-1][f"packing_fraction_{part}"]) for part in ("mean", "error")]
    assert found == approx([np.mean(values), np.std(values, ddof=1) / np.sqrt(3)])

    assert sweep(TOML + "[summaries]\nmoduli = true\n")["skipped"] == 36 and table(report["table"]) == jobs
    more = sweep("n = 32\nlaw = 'hertz'\npressure = 0.01\nseed = 3\n[summaries]\nmodes = true")
    lowest = np.sqrt(run("modes", alone["file"])["omega_squared"][2])
    assert more["skipped"] == 1 and float(table(more["table"])[0]["lowest_omega"]) == approx(lowest)


@pytest.mark.parametrize(
    "box", ["", "dim = 3", "law = 'hertz'", "walls = 'x'", "walls = 'x,y'", "independent_sides = true"]
)
def test_barely_jammed_packings_have_no_excess_contacts(box):
    jobs = table(sweep(f"n = 32\npressure = 1e-6\ntol = 1e-7\nseed = [1, 2, 3]\n{box}")["table"])
    assert [(float(job["excess_contacts"]), float(job["excess_z_isostatic"])) for job in jobs] == [(0, 0)] * 3


def test_frictional_contacts_hold_more():
    (job,) = table(sweep("n = 64\npressure = 0.01\nfriction = 0.5")["table"])
    grains = float(job["n_backbone"])
    # Three freedoms a disc, less two translations, and one for the box; two constraints a contact.
    excess = float(job["z_backbone"]) * grains / 2 - (3 * grains - 1) / 2
    assert [float(job["excess_contacts"]), float(job["excess_z_isostatic"])] == approx([excess, 2 * excess / grains])


@pytest.mark.parametrize("model", ["law = 'hooke'", "law = 'hertz'\ndim = 3", "law = 'harmonic'\ndiameter = 1e-3"])
def test_phi_j_is_where_the_pressure_vanishes(model):
    (job,) = table(sweep(f"n = 32\npressure = 1e-5\n{model}")["table"])
    opened = run("relax", Path("junkyard", job["file"]), "--pressure 1e-6 -o opened.mat")["packing_fraction"]
    above = float(job["packing_fraction"]) - opened
    assert above > 0 and float(job["phi_j"]) == approx(opened - above / 9, abs=0.02 * above)


def test_a_row_follows_its_packing():
    text = "n = 32\npressure = 0.01\n[summaries]\nmoduli = true"
    sweep(text)
    other = run("pack -n 32 --pressure 0.01 --backend gpu --tol 1e-5 --force")
    assert run("sweep s.toml --merge")["pending"] == 1
    (job,) = table(sweep("tol = 1e-5\n" + text)["table"])
    assert float(job["steps"]) == other["steps"] and float(job["bulk"]) == approx(run("moduli", other["file"])["bulk"])


def test_one_failure_stops_no_other():
    report = sweep("n = 32\nmax_steps = [10, 1e6]\nseed = [1, 2]\nsize_ratio = [1.4, -1]", code=3)
    jobs = table(report["table"])
    assert [job["status"] for job in jobs[::2]] == ["not_converged", "refused", "converged", "refused"]
    assert "`max_steps`" in jobs[0]["error"] and (report["converged"], report["failed"]) == (2, 6)
    assert [row["converged"] for row in table(report["means"])] == ["0", "0", "2", "0"]


def test_lists_of_lists_sections_and_close_pressures_get_folders():
    text = "aspect = [[1, 1], [2, 1]]\nwalls = 'x'\npressure = [1.000001e-3, 1.000002e-3]\nthermo.interval = [0, 9]"
    jobs = sweep(text, "--dry-run")["list"]
    assert len(jobs) == 8 and Path(jobs[-1]["file"]).parent.name == "aspect=2x1,pressure=0.001000002,thermo.interval=9"


def test_a_range_hits_zero_and_walls_vary():
    jobs = sweep("friction = { from = 0.9, to = 0, step = -0.3 }\nwalls = ['none', 'x,y']", "--dry-run")["list"]
    assert len(jobs) == 8 and jobs[-1]["settings"] == {"friction": 0, "walls": "x,y"}


def test_a_refused_sweep_leaves_another_whole():
    sweep("n = 32")
    sweep("n = 32\nsize_ratio = 1.5", code=2)
    assert sweep("n = 32", "--merge")["converged"] == 1


def test_users_text_stays_text():
    for name in "=1+1.txt", "../up.txt":
        Path("in").mkdir(exist_ok=True)
        Path("in", name).write_text("1\n1.3\n" * 10)
    Path("in/s.toml").write_text("diameters_file = ['=1+1.txt', '../up.txt']\npressure = 0.01")
    jobs = table(run("sweep in/s.toml")["table"])
    assert [job["diameters_file"] for job in jobs] == ["'=1+1.txt", "../up.txt"]
    assert all(len(Path(job["file"]).parts) == 2 and job["n"] == "20" for job in jobs)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("presure = [1, 2]", "presure"),
        ("n = [10, 'many']", "n: invalid type"),
        ("seed = []", "empty"),
        ("seed = [1, 1]", "twice"),
        ("seed = { from = 5, to = 1 }", "range of seed"),
        ("seed = { from = 1, to = 1e15 }", "100000"),
        ("seed = { from = 1, to = 1e3 }\nn = { from = 1, to = 1e3 }", "split"),
        ("pressure = { from = 1e-3, to = 1e-2 }", "`count`"),
        ("pressure = { from = 0, to = 1, count = 3, log = true }", "above 0"),
        ("[summaries]\nmodulus = true", "summaries.modulus"),
        ("out = ['a', 'b']", "one value"),
    ],
)
def test_a_bad_sweep_is_named_before_any_job(text, words):
    assert words in sweep(text, code=2)["error"] and not Path("junkyard").exists()


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_the_jobs_from_either_origin(first):
    assert sweep("n = 32\nseed = { from = 1, to = 7 }", f"--shard {first}/2")["jobs"] == 3 + first
    assert run("sweep s.toml --merge")["pending"] == 4 - first
    assert run(f"sweep s.toml --shard {first + 1}/2")["skipped"] == 0
    assert [job["status"] for job in table(run("sweep s.toml --merge")["table"])] == ["converged"] * 7
    assert sweep("n = 32\nstiffness = 3\nseed = 1", "--merge")["pending"] == 1


def test_an_interrupted_sweep_leaves_checkpoints():
    Path("s.toml").write_text("n = 10000\nseed = [1, 2, 3]\nthreads = 2")
    with start("sweep s.toml") as process:
        wait_until(lambda: len(list(Path().glob("junkyard/*.lock"))) == 2)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 143 and [path.suffix for path in Path("junkyard").iterdir()] == [".checkpoint"] * 2


def test_the_slurm_script_checkpoints_requeues_and_merges(monkeypatch):
    folder = Path('it\'s a "$(touch pwned)" `folder`').resolve()
    folder.mkdir()
    monkeypatch.chdir(folder)
    Path("a b.toml").write_text("n = 2000\nseed = [1, 2]\n[slurm]\noptions = ['--comment=a \"b\"']")
    script = Path(run("sweep", Path("a b.toml"), "--slurm --out", Path("o u;t"))["script"]).resolve()
    assert "#SBATCH --array=1-2\n" in script.read_text() and '#SBATCH --comment="a \\"b\\""\n' in script.read_text()
    Path("scontrol").write_text('#!/bin/sh\necho "$@" > requeued\n')
    Path("scontrol").chmod(0o755)

    Path("squeue").write_text('#!/bin/sh\necho 1000 "$END"\n')
    Path("squeue").chmod(0o755)

    def task(number, restarts=0, limit=600):
        slurm = {
            "SLURM_RESTART_COUNT": str(restarts),
            "END": str(1000 + limit),
            "SLURM_ARRAY_JOB_ID": "7",
            "SLURM_ARRAY_TASK_ID": str(number),
            "PATH": f"{folder}:{os.environ['PATH']}",
        }
        return subprocess.Popen(["bash", script], cwd=folder.parent, env=os.environ | slurm)

    assert task(1, limit=180).wait() == 2
    for restarts in 20, 19:
        assert not Path("requeued").exists()
        with task(1, restarts) as process:
            wait_until(lambda: list(Path().glob("*/*.mat.lock")))
            process.send_signal(signal.SIGUSR1)
        assert process.returncode == 143
    assert Path("requeued").read_text() == "requeue 7_1\n"
    assert list(Path().glob("*/*.checkpoint"))
    assert [process.wait() for process in [task(1), task(2)]] == [0, 0]
    assert [job["status"] for job in table("o u;t/a b.csv")] == ["converged"] * 2
    assert not list(folder.parent.rglob("pwned"))
    assert "one line" in sweep('[slurm]\noptions = ["--time=1\\ntouch pwned"]', "--slurm", code=2)["error"]


def test_a_time_limit_must_outlast_the_warning():
    for limit in "2", "3", "2:30", "0:03:00", "0-0:2":
        assert "more than 180 s" in sweep(f'[slurm]\noptions = ["--time={limit}"]', "--slurm", code=2)["error"]
    for limit in "4", "3:01", "1:00:00", "0-1", "0", "UNLIMITED":
        assert (
            f"--time={limit}\n"
            in Path(sweep(f'[slurm]\noptions = ["--time={limit}"]', "--slurm")["script"]).read_text()
        )


def test_the_script_asks_for_memory_unless_the_user_does():
    def asked(text):
        return [line for line in Path(sweep(text, "--slurm")["script"]).read_text().splitlines() if "--mem" in line]

    def mebibytes(text):
        (line,) = asked(text)
        return int(line.removeprefix("#SBATCH --mem=").removesuffix("M"))

    assert 600 < mebibytes("n = [100, 1000000]\nbackend = 'cpu'") < 1000
    # Each of these takes 32 bytes for each entry of a matrix of order 8,000.
    dense = "n = 4000\neig = true\nseed = [1, 2, 3]\nthreads = "
    assert 2000 < mebibytes(dense + "1") < 3000 < 6000 < mebibytes(dense + "4") < 8000
    assert asked('[slurm]\noptions = ["--mem-per-cpu=1G"]') == ["#SBATCH --mem-per-cpu=1G"]


def test_the_table_says_what_made_each_packing():
    adapter = run("devices")["adapters"][0]["name"]
    for _ in "made", "skipped":
        rows = table(sweep('n = 30\npressure = 0.01\nbackend = ["auto", "gpu"]\nformat = "npz"')["table"])
        found = [(row["backend"], row["engine"], row["adapter_name"], row["file"][-4:]) for row in rows]
        assert found == [("auto", "cpu", "", ".npz"), ("gpu", "gpu", adapter, ".npz")]
    assert sweep('n = 30\npressure = 0.01\nbackend = ["auto", "gpu"]\nformat = "npz"', "--merge")["converged"] == 2
