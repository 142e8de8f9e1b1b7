"""Runs survive caps, signals, full disks and each other, and end in the same bytes."""

import json
import random
import resource
import signal
import time
import zlib
from pathlib import Path

import pytest
from audit import audit
from conftest import each_engine, run, start, wait_until


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def checkpoint():
    return next(Path("junkyard").glob("*.checkpoint"), None)


@each_engine
@pytest.mark.parametrize(
    "flags",
    [
        "--dim 3 --law hertz",
        "--protocol anneal --walls x",
        "--protocol verlet --walls x",
        "--friction 0.5",
        "--friction 0.3 --dim 3 --law hertz",
    ],
)
def test_a_run_resumes_from_its_step_cap(backend, flags):
    command = f"pack -n 48 --pressure 0.01 --thermo 70 --backend {backend} {flags}"
    whole = run(command, "--out whole")
    for cap in 10, 130, 250:
        assert "resumes" in run(command, f"--max-steps {cap}", code=3)["stderr"]
    assert "already" in run(command, "--max-steps 200", code=3)["error"]
    resumed = run(command)
    assert (resumed["resumed_from_step"], resumed["steps"]) == (200, whole["steps"])
    assert contents("junkyard") == contents("whole")


@pytest.mark.parametrize(
    "flags",
    [
        "-n 3000",
        "-n 3000 --protocol anneal",
        "-n 100 --backend gpu --protocol anneal",
        "-n 1000 --friction 0.5",
        "-n 100 --backend gpu --friction 0.5",
    ],
)
def test_runs_killed_at_random_moments_end_in_the_same_bytes(flags):
    command = f"pack --pressure 3e-3 --thermo 300 --checkpoint-seconds 0 --threads 1 {flags}"
    seconds = run(command, "--out whole")["seconds"]
    run(command, "--max-steps 100", code=3)
    first = checkpoint().read_bytes()
    moments, stops = random.Random(1), 0
    for number in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]:
        with start(command) as process:
            process.stderr.readline()
            wait_until(lambda: checkpoint().read_bytes() != first)
            time.sleep(moments.uniform(0, seconds / 20))
            process.send_signal(number)
            process.communicate()
        stops += process.returncode in (-number, 128 + number)
    assert stops > 0 and run(command)["resumed_from_step"] > 100
    assert contents("junkyard") == contents("whole")


@pytest.mark.parametrize(("first", "second"), [("cpu", "gpu"), ("gpu", "cpu")])
@pytest.mark.parametrize("flags", ["", "--protocol anneal", "--friction 0.5"])
def test_the_other_engine_takes_over(first, second, flags):
    run(f"pack -n 48 --pressure 3e-3 {flags} --backend {first} --max-steps 500", code=3)
    report = run(f"pack -n 48 --pressure 3e-3 {flags} --backend {second}")
    audit(report)
    assert (report["resumed_from_step"], report["backend"]) == (500, second)


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-9], lambda old: old[:2000] + b"\xff" + old[2001:], lambda old: b""]
)
def test_a_damaged_checkpoint_is_named_and_not_used(damage):
    run("pack --max-steps 500", code=3)
    path = checkpoint()
    path.write_bytes(damage(path.read_bytes()))
    report = run("pack")
    assert f"{path} is damaged" in report["stderr"] and report["resumed_from_step"] == 0
    run("pack --out whole")
    assert contents("junkyard") == contents("whole")


def test_a_checkpoint_of_another_run_or_a_later_version_is_kept():
    run("pack --max-steps 500", code=3)
    saved = checkpoint().read_bytes()
    refusal = run("pack --stiffness 7", code=2)["error"]
    assert "stiffness" in refusal and "--force" in refusal and checkpoint().read_bytes() == saved
    later = saved[:21] + (1000).to_bytes(4, "little") + saved[25:-4]
    checkpoint().write_bytes(later + zlib.crc32(later).to_bytes(4, "little"))
    assert "later grainpack" in run("pack", code=2)["error"]
    checkpoint().write_bytes(saved)
    assert run("pack --stiffness 7 --force")["resumed_from_step"] == 0


def with_room_for(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_full_disk_loses_nothing():
    run("pack -n 400 --out whole")
    run("pack -n 400 --max-steps 500", code=3)
    before = contents("junkyard")
    report = run("pack -n 400 --checkpoint-seconds 0", code=1, preexec_fn=with_room_for(1000))
    assert "free space" in report["error"] and contents("junkyard") == before
    # Room for a checkpoint, but not for the result.
    run("pack -n 400", code=1, preexec_fn=with_room_for(checkpoint().stat().st_size + 500))
    assert len(contents("junkyard")) == 1
    assert run("pack -n 400")["resumed_from_step"] > 500 and contents("junkyard") == contents("whole")


def test_two_processes_on_one_output_make_it_once():
    command = "pack -n 2000 --pressure 1e-3 --thermo 500 --checkpoint-seconds 0 --threads 1"
    reports = [json.loads(process.communicate()[0]) for process in [start(command), start(command)]]
    assert sorted(report["skipped"] for report in reports) == [False, True]
    run(command, "--out whole")
    assert contents("junkyard") == contents("whole")


def test_relax_resumes_only_its_own_input():
    source = run("pack -n 200 --out source")["file"]
    command = f"relax {source} --pressure 0.02 -o"
    run(command, "whole/out.mat")
    run(command, "junkyard/out.mat --max-steps 200", code=3)
    assert run(command, "junkyard/out.mat")["resumed_from_step"] == 200
    assert contents("junkyard") == contents("whole")
    run(command, "junkyard/out.mat --max-steps 200", code=3)
    assert "another run" in run(f"relax {source} --pressure 0.03 -o junkyard/out.mat", code=2)["error"]
