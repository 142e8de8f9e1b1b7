"""Pictures show what they claim, and watching a run changes nothing."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from audit import recompute
from conftest import run, start, wait_until, write_table
from PIL import Image
from pytest import approx
from Xlib import display
from Xlib.protocol import event

NO_DISPLAY = {"DISPLAY": ""}


def drawn(*arguments):
    """The elements of an SVG by tag, and its texts."""
    run("plot", *arguments, "-o picture.svg")
    root = ElementTree.parse("picture.svg").getroot()
    elements = {tag: root.findall(f".//{{*}}{tag}") for tag in ("circle", "path", "image", "text", "script")}
    assert not elements["text"] and not elements["script"]
    return elements, [path.get("aria-label") for path in elements["path"] if path.get("aria-label")]


def test_grains_ghosts_and_rattlers_are_where_they_belong():
    file = run("pack --pressure 1e-3")["file"]
    found, (elements, texts) = recompute(file), drawn(file)
    grains = [circle for circle in elements["circle"] if not circle.get("fill-opacity")]
    centres = np.array([[float(circle.get("cx")), -float(circle.get("cy"))] for circle in grains])
    zoom = np.ptp(centres[:, 0]) / np.ptp(found.x[:, 0])
    assert (centres - centres[0]) / zoom == approx(found.x - found.x[0], abs=1e-2)
    crossings = (np.minimum(found.x, found.box - found.x) < found.radius[:, None]).sum(axis=1)
    assert len(elements["circle"]) == (2**crossings).sum()
    assert [circle.get("fill") != "#ffffff" for circle in grains] == list(found.keep)
    assert {"x", "y", "rattler", "D = 1.4"} <= set(texts)


def test_a_slice_cuts_the_spheres():
    write_table("two.txt", [[2, 2, 2], [6, 6, 2.6], [4, 4, 6]], 1, [8, 8, 8])
    circles = drawn("two.txt --slice 2")[0]["circle"]
    radii = [float(circle.get("r")) + float(circle.get("stroke-width")) / 2 for circle in circles]
    assert np.array(radii) / radii[0] == approx([1, 0.8], rel=1e-3)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("--color coordination", "contacts"),
        ("--color pressure", "pressure / mean"),
        ("--kind chains", "force / mean"),
        ("--mode 2", "Mode 2"),
        ("--kind dos", "D(ω)"),
        ("--kind normals", "isotropic"),
    ],
)
def test_every_kind_is_labelled_and_has_pixels(dim, flags, text):
    file = run(f"pack --pressure 0.01 --dim {dim}")["file"]
    assert any(text in found for found in drawn(file, flags)[1])
    run("plot", file, flags, "--width 400 -o picture.png")
    pixels = np.asarray(Image.open("picture.png").convert("L"))
    assert pixels.shape[1] == 400 and 0.02 < (pixels < 230).mean() < 0.9


def test_a_large_picture_embeds_its_grains():
    run("tile", run("pack --pressure 0.01")["file"], "25x25 -o large.npz")
    elements, _ = drawn("large.npz")
    assert len(elements["image"]) == 1 and not elements["circle"]


def test_tables_give_convergence_and_error_bars():
    run("pack --thermo 100 --friction --pressure 0.01")
    assert {"step", "residual", "torque", "P"} <= set(drawn(next(Path().glob("*/*_thermo.csv")))[1])
    Path("s.toml").write_text("n = 32\nlaw = ['hooke', 'hertz']\npressure = [1e-3, 1e-2]\nseed = [1, 2, 3]")
    report = run("sweep s.toml")
    pictures = [drawn(report[table], "-x virial_pressure -y excess_z --log-x") for table in ("table", "means")]
    assert {"p", "z − 2d", "law = hertz"} <= set(pictures[0][1])
    from_jobs, from_means = ([path.get("d") for path in elements["path"]] for elements, _ in pictures)
    assert from_jobs == from_means
    assert "excess_z" in run("plot", report["table"], "-x n -y excess -o a.png", code=2)["error"]


def test_a_title_stays_text():
    title = '<script>&"]]>'
    assert title in drawn(run("pack")["file"], "--title", Path(title))[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-o a.jpg", ".png or .svg"),
        ("--slice 1 -o a.png", "2D"),
        ("--mode 999 -o a.png", "not 999"),
        ("--width 99999 -o a.png", "16000"),
    ],
)
def test_a_bad_request_is_named(flags, words):
    assert words in run("plot", run("pack")["file"], flags, code=2)["error"]


@pytest.mark.parametrize("flags", ["", "--backend gpu --dim 3"])
def test_without_a_display_a_png_shows_the_run(flags):
    watched = run("pack --pressure 0.01 --plot --animation", flags, env=NO_DISPLAY)
    assert "no display" in watched["stderr"]
    still, film = map(Image.open, watched["other_files"])
    assert (still.format, film.format) == ("PNG", "GIF") and film.n_frames == watched["steps"] // 100
    assert (
        Path(watched["file"]).read_bytes() == Path(run("pack --pressure 0.01 --out plain", flags)["file"]).read_bytes()
    )


def test_a_resumed_animation_shows_the_whole_run():
    command = "pack --pressure 0.01 --animation"
    whole = run(command, "--out whole")
    run(command, "--max-steps 650", code=3)
    assert "already" in run(command, "--max-steps 500", code=3)["error"]
    resumed = run(command)
    assert resumed["resumed_from_step"] == 500 and not list(Path().glob("*/*.frames"))
    assert Path(resumed["other_files"][0]).read_bytes() == Path(whole["other_files"][0]).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Xvfb")
@pytest.mark.parametrize("loss", ["window", "server"])
def test_losing_the_window_does_not_end_the_run(loss):
    # Otherwise the server starts afresh after each search, and drops a client that is just connecting.
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as server:
        try:
            env = os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            with start("pack -n 4000 --plot --threads 1", env=env) as process:
                search = ["xdotool", "search", "--name", "grainpack"]
                window = wait_until(lambda: subprocess.run(search, env=env, capture_output=True, text=True).stdout)
                if loss == "window":
                    close(env["DISPLAY"], int(window))
                else:
                    server.terminate()
                errors = process.communicate()[1]
        finally:
            server.terminate()
    assert process.returncode == 0 and "the run goes on" in errors
    plain = Path(run("pack -n 4000 --out plain")["file"])
    assert plain.read_bytes() == Path("junkyard", plain.name).read_bytes()


def close(name, window):
    """As a window manager does when its button is pressed."""
    screen = display.Display(name)
    protocols, delete = (screen.intern_atom(atom) for atom in ("WM_PROTOCOLS", "WM_DELETE_WINDOW"))
    target = screen.create_resource_object("window", window)
    wait_until(lambda: delete in target.get_wm_protocols())
    target.send_event(event.ClientMessage(window=target, client_type=protocols, data=(32, [delete, 0, 0, 0, 0])))
    screen.sync()
    screen.close()


def series(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1, usecols=(3, 4))


def test_any_array_colours_the_grains_and_draws_arrows():
    write_table("row.txt", [[1, 1], [3, 1], [5, 1]], 0.5, [6, 2])
    Path("heat.csv").write_text("id;heat;u;v\n3;9;0;1\n1;0,5;1;0\n2;9;;\n")
    elements, labels = drawn("row.txt --per-grain heat.csv --color-by heat --data series.csv --x-label along")
    by_x = sorted(elements["circle"], key=lambda circle: float(circle.get("cx")))
    first, second, third = (circle.get("fill") for circle in by_x)
    assert first != second == third and {"heat", "along"} <= set(labels)
    assert series("series.csv")[:, 1].tolist() == [0.5, 9, 9]
    assert len(drawn("row.txt --per-grain heat.csv --color-by heat --arrows u,v")[0]["path"]) > len(elements["path"])
    assert len(drawn("row.txt --x-range 0,2.2")[0]["circle"]) < 3
    Path("short.txt").write_text("1\n2\n")
    assert "2 values for 3 grains" in run("plot row.txt --per-grain short.txt -o a.png", code=2)["error"]
    assert "--color-by" in run("plot row.txt --per-grain heat.csv -o a.png", code=2)["error"]
    assert "--x-range" in run("plot row.txt --x-range 2,1 -o a.png", code=2)["error"]


@pytest.mark.parametrize("kind", ["pair_correlation", "force_distribution"])
def test_a_distribution_is_drawn_as_it_is_analysed(kind):
    file = run("pack -n 200 --pressure 0.01")["file"]
    run("analyze", file, f"--{kind.replace('_', '-')} expected.csv --bins 30")
    labels = drawn(file, f"--kind {kind} --bins 30 --data series.csv --y-label mine --y-range 0,70")[1]
    assert series("series.csv") == approx(np.loadtxt("expected.csv", delimiter=",", skiprows=1)[:, :2])
    assert {"mine", "60"} <= set(labels)


def test_an_error_as_large_as_its_value_does_not_stretch_a_logarithmic_axis():
    Path("low.csv").write_text("x,y,y_error\n1,1,0.9999999999999\n2,10,1\n3,100,1\n")
    assert {"10⁰", "10¹", "10²"} <= set(drawn("low.csv", "-x x -y y --log-y")[1])
