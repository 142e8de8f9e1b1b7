"""Which files a command may replace."""

from pathlib import Path

import pytest
from conftest import run
from foreign import write

STEM = "out/2D_N24_P0.01_Width5_Seed1"
PACK = "pack -n 24 --pressure 0.01 --out out"
# Each command, and a file that it writes without the user having named it.
UNNAMED = [
    ("deform a.csv --shear 2e-4 -o run.mat", "run.csv"),
    ("deform a.csv --shear 2e-4 --keep-every 1 -o run.mat", "run_000002.mat"),
    ("compare a.csv a.csv -o moves.csv", "moves_contacts.csv"),
    ("modes a.csv --lowest 5 --dos -o modes.csv", "modes_dos.csv"),
    ("modes a.csv --damping 1 -o modes.csv", "modes_damped.csv"),
    ("modes a.csv --matrices h.mtx", "h_M.mtx"),
    (PACK, f"{STEM}.mat"),
    (f"{PACK} --tile 2x2", f"{STEM}_TiledX2Y2.mat"),
    (f"{PACK} --no-overlap --format npz", f"{STEM}_NoOverlap.npz"),
    (f"{PACK} --friction --save-friction-state", f"{STEM}_Friction_FricState.mat"),
    (f"{PACK} --thermo 100", f"{STEM}_thermo.csv"),
    (f"{PACK} --animation", f"{STEM}.gif"),
    ("sweep study.toml", "out/study.csv"),
    ("sweep study.toml --merge", "out/study_means.csv"),
    ("sweep study.toml --slurm", "out/study.sbatch"),
    ("bench -n 100 --dim 2 --backend cpu --patience 0", "bench.png"),
]
OVER_THE_INPUT = [
    "analyze a.csv --contacts a.csv",
    "analyze a.csv --force-distribution ./a.csv",
    "analyze a.csv --pair-correlation a.csv",
    "compare a.csv a.csv -o a.csv",
    "deform a.csv --shear 1e-4 -o a.mat --force",
    "modes a.csv -o a.csv",
    "moduli a.csv --omega 1 --damping 1 -o a.csv",
    "waves a.csv --omega 1 --damping 1 -o a.csv",
    "plot a.csv --kind dos -o a.png --data a.csv",
]


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    run("convert", run("pack -n 64 --pressure 0.01")["file"], "a.csv")
    write("study.toml", 'n = 24\npressure = 0.01\nout = "out"\n')
    Path("out").mkdir()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "name"), UNNAMED)
def test_a_file_that_nobody_named_is_replaced_only_by_its_own_kind(command, name):
    write(name, "the user's notes")
    assert Path(name).name in run(command, code=2)["error"] and Path(name).read_text() == "the user's notes"
    Path(name).unlink()
    run(command)
    assert Path(name).exists()
    run(command)


@pytest.mark.parametrize("command", OVER_THE_INPUT)
def test_no_table_replaces_the_input(command):
    before = contents()
    assert "is the input" in run(command, code=2)["error"] and contents() == before


@pytest.mark.parametrize("command", ["relax a.csv -o", "clean a.csv -o", "tile a.csv 1x1 -o", "convert a.csv"])
def test_a_packing_replaces_the_file_that_the_user_names(command):
    run(command, write("b.csv", "old"))
    run(command, "a.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_two_outputs_do_not_share_a_file():
    assert "same file" in run("analyze a.csv --contacts b.csv --pair-correlation b.csv", code=2)["error"]


def test_force_replaces_a_file_of_another_kind():
    write("run.csv", "the user's notes")
    run("deform a.csv --shear 2e-4 -o run.mat --force")
    assert Path("run.csv").read_text().startswith("increment")


def test_a_run_that_fails_replaces_no_finished_file():
    run("deform a.csv --shear 0.01 --keep-every 50 -o run.mat")
    run(PACK, "--thermo 50")
    before = contents()
    second = "deform a.csv --axial 0.01 --keep-every 50 --friction 0.5 -o run.mat"
    run(second, "--max-steps 1000", code=3)
    run(PACK, "--thermo 50 --force --max-steps 100", code=3)
    assert contents().items() >= before.items() and Path("run.csv.part").exists()
    assert run(second)["resumed_from_step"] > 0
    run(second.replace("run.mat", "fresh.mat"))
    series = sorted(Path().glob("run*"))
    assert [path.read_bytes() for path in series] == [path.read_bytes() for path in sorted(Path().glob("fresh*"))]


def test_a_series_is_never_a_mixture():
    run("deform a.csv --shear 4e-3 --keep-every 10 -o k.mat")
    before = contents()
    assert "is the input" in run("deform k_000010.mat --shear 2e-3 --keep-every 10 -o k.mat --force", code=2)["error"]
    assert "k_000030.mat" in run("deform a.csv --shear 2e-3 --keep-every 10 -o k.mat", code=2)["error"]
    assert contents() == before
    report = run("deform a.csv --shear 2e-3 --keep-every 10 -o k.mat --force")
    assert sorted(map(str, Path().glob("k_0*"))) == report["other_files"]


def test_an_unfinished_repeat_of_a_deformation_is_finished():
    write("both.toml", "n = 24\npressure = 0.01\nfriction = 0.5\n[deform]\nshear = 0.01\nstep = 0.01\n")
    last, table = run("pack --config both.toml")["other_files"]
    whole = Path(table).read_bytes()
    run("deform", run("pack --config both.toml")["file"], "--shear 0.01 --step 0.01 --max-steps 1000 -o", last, code=3)
    run("pack --config both.toml")
    assert Path(table).read_bytes() == whole and not Path(f"{last}.checkpoint").exists()


def test_a_damaged_log_is_written_again():
    log = Path(f"{STEM}_Friction_thermo.csv")
    run(PACK, "--friction --thermo 100 --max-steps 1500", code=3)
    log.write_text(log.read_text().replace("\n100,", "\n101,"))
    assert "from the beginning" in run(PACK, "--friction --thermo 100")["stderr"]
    recovered = log.read_bytes()
    run(PACK, "--friction --thermo 100 --force")
    assert log.read_bytes() == recovered


def test_a_state_is_an_earlier_one_only_within_an_unbroken_series():
    run("deform a.csv --shear 2e-3 -o u.mat")
    Path("u_000010.mat").write_text("mine")
    assert "u_000010.mat" in run("deform a.csv --shear 2e-3 --keep-every 10 -o u.mat", code=2)["error"]
    assert Path("u_000010.mat").read_text() == "mine"


def test_a_series_whose_table_has_gone_is_no_mixture_either():
    run("deform a.csv --shear 4e-3 --keep-every 10 -o m.mat")
    Path("m.csv").rename("first.csv")
    report = run("deform a.csv --axial 2e-3 --keep-every 10 -o m.mat --force")
    assert sorted(map(str, Path().glob("m_0*"))) == report["other_files"]
