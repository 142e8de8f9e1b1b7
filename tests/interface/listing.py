"""Prints what scripts can rely on, one fact a line: flags, JSON keys, settings, file variables and Python signatures.

python tests/interface/listing.py COMMAND PACKAGE_FOLDER > tests/interface/snapshot.txt
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy.io import loadmat

SWEEP = "n = 24\npressure = 0.01\nseed = [1, 2]\nout = 'study'\n[summaries]\nmoduli = true\nmodes = true\n"
PACKING = "out/3D_N30_P0.01_Width3_Seed1_Hertz_Friction.mat"
EXAMPLES = [
    "pack -n 30 --dim 3 --pressure 0.01 --law hertz --friction --eig --save-friction-state --thermo 500 --out out",
    "pack --max-steps 10",
    f"relax {PACKING} -o relaxed.mat",
    f"verify {PACKING}",
    f"analyze {PACKING} --contacts contacts.csv --forces",
    f"clean {PACKING} -o clean.mat",
    f"modes {PACKING} --damping 1 -o modes.mat --matrices matrices.mat",
    f"modes {PACKING} --lowest 5 --dos -o modes.csv",
    f"moduli {PACKING} --unstressed",
    f"tile {PACKING} 2x1x1 -o tiled.mat",
    f"convert {PACKING} grains.csv",
    f"plot {PACKING} -o picture.svg",
    "deform relaxed.mat --shear 1e-4 -o sheared.mat",
    "compare relaxed.mat sheared.mat -o moves.csv",
    "tile relaxed.mat 8x1x1 -o channel.npz",
    "waves channel.npz --omega 1 --damping 1 -o waves.csv",
    "waves channel.npz --omega 1 --damping 1 -o waves.mat",
    "moduli relaxed.mat --omega 1 --damping 1 -o complex.csv",
    "plot relaxed.mat --kind dos --data series.csv -o picture.svg",
    "sweep s.toml --dry-run",
    "sweep s.toml",
    "sweep s.toml --slurm",
    "bench -n 1000 --backend cpu",
    "completions bash",
    "devices",
]


def flags(command: str) -> Iterator[str]:
    def help_of(*words: str) -> str:
        return subprocess.run([command, *words, "--help"], capture_output=True, text=True, check=True).stdout

    for name in re.findall(r"^  ([a-z]+)  ", help_of().split("Options:")[0], re.MULTILINE):
        if name != "help":
            # An example may wrap just before a flag.
            text = help_of(name).split("\nExample")[0]
            usage = re.findall(r"^Usage: \S+ \S+ (.*)", text, re.MULTILINE)[0]
            yield f"usage {name} {re.sub('<[^>]*>', '<>', usage)}"
            for short, long, value in re.findall(r"^ {2,6}(-\w)?(?:, )?(--[\w-]+)?( \[?<)?", text, re.MULTILINE):
                form = {"": "", " <": " VALUE", " [<": " [VALUE]"}[value]
                yield from (f"flag {name} {flag}{form}" for flag in (short, long) if flag)


def paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}{key}"
            yield from paths(inner, f"{path}{key}.")
    elif isinstance(value, list) and value:
        yield from paths(value[0], path)


def outputs(command: str, folder: Path) -> Iterator[str]:
    (folder / "s.toml").write_text(SWEEP)
    for example in EXAMPLES:
        words = example.split()
        done = subprocess.run([command, *words, "--json"], cwd=folder, capture_output=True, text=True)
        yield from paths(json.loads(done.stdout), f"json {words[0]} exit {done.returncode} ")
    for file in [*folder.glob("*.mat"), *folder.glob("out/*.mat")]:
        variables = {name: value for name, value in loadmat(file, simplify_cells=True).items() if name[0] != "_"}
        yield from paths(variables, f"variable {file.name} ")
    for file in folder.rglob("*.csv"):
        header = next(line for line in file.read_text().splitlines() if line[0] != "#")
        for place, name in enumerate(header.split(",")):
            # A sweep's figures are read by name, since the summaries come among them.
            yield f"column {file.name} {place} {name}" if place < 30 else f"column {file.name} {name}"
    section = ""
    settings = loadmat(folder / PACKING, simplify_cells=True)["strConfig"]
    for indent, key in re.findall(r"^( +)(\w+):", settings, re.MULTILINE):
        section = key if len(indent) == 4 else section
        yield f"setting {key}" if len(indent) == 4 else f"setting {section}.{key}"


def signature(function: ast.FunctionDef, name: str) -> Iterator[str]:
    arguments = function.args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    required = []
    for place, (argument, default) in enumerate(zip(arguments.args + arguments.kwonlyargs, defaults, strict=True)):
        position = f" at {place}" if place < len(arguments.args) else ""
        yield f"python {name}({argument.arg}{f'={ast.unparse(default)}' if default else ''}){position}"
        required += [] if default else [argument.arg]
    yield f"python {name} requires only ({', '.join(required)})"
    if arguments.kwarg:
        yield f"python {name}(**)"


def python(package: Path) -> Iterator[str]:
    public = re.findall(r'"(\w+)",', (package / "__init__.py").read_text().split("__all__")[1])
    yield from (f"python {name}" for name in public)
    for node in (node for file in package.glob("*.py") for node in ast.parse(file.read_text()).body):
        if isinstance(node, ast.FunctionDef) and node.name in public:
            yield from signature(node, node.name)
        elif isinstance(node, ast.ClassDef) and node.name in public:
            yield from (f"python {node.name} is a {ast.unparse(base)}" for base in node.bases)
            fields = [ast.unparse(member.target) for member in node.body if isinstance(member, ast.AnnAssign)]
            yield from (f"python {node.name}.{field} at {at}" for at, field in enumerate(fields) if field[0] != "_")
            for member in node.body:
                if isinstance(member, ast.FunctionDef) and not re.match("_[a-z]", member.name):
                    yield from signature(member, f"{node.name}.{member.name}")


def listing(command: str, package: Path) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        return {*flags(command), *outputs(command, Path(folder)), *python(package)}


if __name__ == "__main__":
    print("\n".join(sorted(listing(str(Path(sys.argv[1]).resolve()), Path(sys.argv[2])))))
