"""Configuration, skipping, bad input and exit codes."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY, ROOT, run

NO_DRIVER = {"VK_ICD_FILENAMES": "none.json", "VK_DRIVER_FILES": "none.json", "WGPU_BACKEND": "vulkan"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-n 0", "n is 0"),
        ("-n -5", "whole number"),
        ("-n 1e12", "100000000"),
        ("-n 1e8 --dim 3 --friction --pressure 0.01 --format npz", "GB of memory"),
        ("-n 1e8 --dim 3 --friction --pressure 0.01", "--format npz"),
        ("-n 3", "n = 6"),
        ("--dim 4", "2 or 3"),
        ("--pressure nan", "pressure is NaN"),
        ("--pressure -1e-3", "above 0"),
        ("--pressure 10", "lower it"),
        ("--pressure 1e-14", "raise it"),
        ("--pressure 1e-3 --virial-pressure 1", "cannot be used with"),
        ("--stiffness 0", "stiffness"),
        ("--diameter inf", "diameter"),
        ("--size-ratio -1", "size_ratio"),
        ("--law linear", "hooke, hertz, harmonic"),
        ("--tol 1e-14", "rounding"),
        ("--threads 0", "threads"),
        ("--max-steps 0", "max_steps"),
        ("--friction -0.1", "friction is -0.1"),
        ("--friction 0.5 --kt-ratio -1", "kt_ratio"),
        ("--friction 0.5 --protocol quench", "depend on the path"),
        ("--adapter no-such-card", "part of the name"),
        ("--config absent.ron", "does not exist"),
        ("--aspect 1,2,3", "each of the 2 sides"),
        ("--aspect 1,0", "above 0"),
        ("--aspect 1000,1", "in y it is under two"),
        ("--walls z", "no z"),
        ("--walls x --tile 2x2", "walls in x"),
        ("--fixed-sides x=9,y=9", "leave one free"),
        ("--fixed-sides y=2", "above 2.8"),
        ("--fixed-sides y=1 --walls y", "narrower than"),
        ("--fixed-sides 7", "y=7"),
        ("--number-fraction 1.5", "number_fraction"),
        ("--polydispersity 0.3", "no effect on binary"),
        ("--distribution lognormal --polydispersity 1 -n 1e4", "times the smallest"),
        ("--diameters-file absent.txt", "does not exist"),
        ("--checkpoint-seconds -1", "checkpoint_seconds"),
        ("--frobnicate", "unexpected argument"),
    ],
)
def test_bad_input_is_named_before_the_run(flags, words):
    report = run("pack", flags, code=2)
    assert words in report["error"] and words in report["stderr"]
    assert not list(Path().iterdir())


def test_a_folder_that_cannot_be_written_fails_before_the_run():
    Path("taken").write_text("")
    report = run("pack -n 1e5 --backend cpu --out taken/below", code=1)
    assert "taken" in report["error"] and "step" not in report["stderr"]


def test_without_an_adapter():
    assert "--backend cpu" in run("pack --backend gpu", code=1, env=NO_DRIVER)["error"]
    assert run("devices", env=NO_DRIVER)["adapters"] == []
    assert "no hardware GPU" in run("pack -n 20000 --max-steps 1", code=3, env=NO_DRIVER)["stderr"]


def test_an_adapter_is_chosen_by_index_or_name():
    adapter = run("devices")["adapters"][0]
    for choice in "0", adapter["name"].split()[0].upper():
        assert adapter["name"] in run("pack --max-steps 1 --adapter", choice, code=3)["stderr"]


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_the_step_cap_leaves_no_result(backend):
    report = run(f"pack --max-steps 10 --backend {backend}", code=3)
    assert (report["steps"], report["converged"]) == (10, False) and "--max-steps" in report["error"]
    assert not list(Path().rglob("*.mat"))


def test_only_the_same_packing_is_skipped():
    first = run("pack")
    saved = Path(first["file"]).read_bytes()
    again = run("pack --backend gpu --threads 1 --protocol quench --friction 0 --kt-ratio 2 --tol 1e-6")
    assert again["skipped"] and again["pressure"] == first["pressure"]
    refusal = run("pack --stiffness 50 --size-ratio 1.2", code=2)["error"]
    assert all(word in refusal for word in ["stiffness is 100.0 there, not 50.0", "size_ratio", "--force"])
    assert Path(first["file"]).read_bytes() == saved
    Path(first["file"]).write_bytes(saved[:-100])
    assert "--force" in run("pack", code=2)["error"]
    assert not run("pack --force")["skipped"]
    assert Path(first["file"]).read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("run.ron", "(n: 30, law: hertz, virial_pressure: 0.1, seed: 4)", "utf-8"),
        ("run.RON", "// µ\r\nConfig(n: 3e1, law: Hertz, pressure: Some(0.1), seed: 4,)\r\n", "utf-16"),
        ("run.toml", 'n = 30\r\nlaw = "hertz"\r\nseed = 4\r\nstiffness = 100\r\n', "utf-8-sig"),
        ("run.toml", '# µ\nn = 30.0\nlaw = "HERTZ"\nseed = 4', "cp1252"),
    ],
)
def test_flags_override_a_configuration_as_people_save_it(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    report = run(f"pack --config {name} --seed 5 --pressure 0.01")
    assert Path(report["file"]).name == "2D_N30_P0.01_Width5_Seed5_Hertz.mat"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("run.ron", "(\n  presure: 1e-3)", ["line 2", "presure", "pressure"]),
        ("run.toml", "\npresure = 1e-3", ["line 2", "presure", "pressure"]),
        ("run.toml", "n = 10.5", ["whole number"]),
        ("run.ron", "n: 10", ["parentheses"]),
        ("run.ron", "(n: " + "[" * 100_000, ["line 1"]),
        ("run.toml", "n = " + "[" * 100_000, ["line 1"]),
        ("run.json", "{}", [".ron or .toml"]),
    ],
    ids=range(7),
)
def test_a_bad_configuration_is_named(name, text, words):
    Path(name).write_text(text)
    error = run(f"pack --config {name}", code=2)["error"]
    assert all(word in error for word in [name, *words]) and "--pressure" not in error


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_code(number):
    command = [BINARY, "pack", "-n", "15000", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if " step " in line)
        process.send_signal(number)
        assert "interrupted" in json.loads(process.stdout.read())["error"]
    assert process.returncode == 128 + number
    assert [path.suffix for path in Path("junkyard").iterdir()] == [".checkpoint"]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_commands(shell):
    assert all(word in run("completions", shell)["script"] for word in ["sweep", "fixed-sides"])


def test_every_command_has_an_example_in_its_help():
    def helped(*command):
        return subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True, check=True).stdout

    commands = set(re.findall(r"^  ([a-z]+)  ", helped(), re.MULTILINE)) - {"help"}
    assert len(commands) == 18 and all(f"\n  grainpack {command}" in helped(command) for command in commands)


def test_bench_counts_and_draws():
    cpu, gpu = run("bench -n 1000 --frictional false --steps 100 --patience 0 -o speed.svg")["results"][:2]
    assert cpu["verlet"]["dispatches_per_step"] == 0 < gpu["verlet"]["dispatches_per_step"] <= 3
    assert gpu["minimiser"]["dispatches_per_step"] <= 5 and gpu["minimiser"]["round_trips_per_100_steps"] == 1
    assert "ns per grain" in Path("speed.svg").read_text()
    assert run("bench -n 1000 --frictional true --backend cpu --patience 600")["results"][0]["packing_steps"] > 0


@pytest.mark.parametrize("name", ["example.toml", "example.ron"])
def test_the_example_configurations_run(name):
    run("verify", run("pack --config", ROOT / "assets" / name)["file"])


def test_a_message_names_flags_but_leaves_the_words_of_the_user_alone():
    Path("`force`.csv").write_text("x,y,radius\n1,1,0.5\n")
    assert re.match(r"`force`\.csv: .*`--box LX,LY`", run("verify `force`.csv", code=2)["error"])


def test_every_setting_that_a_message_names_has_a_flag():
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.rs"))
    keys = set(re.findall(r'Key\("(\w+)"\)', sources)) - {"density_of_states"}
    flags = (ROOT / "tests/interface/snapshot.txt").read_text().split()
    assert len(keys) > 50 and [key for key in keys if f"--{key.replace('_', '-')}" not in flags] == []


def test_overlaps_that_fill_more_than_the_box_are_doubted():
    assert "volume exceeds" in run("pack -n 40 --diameter 1e-3 --pressure 3e-4")["stderr"]
