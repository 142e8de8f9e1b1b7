"""Runs random requests through `pack` and `deform`, checks each file in f64, and tabulates the outcomes by kind."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from draw import AXES, Request, draw, flags, kinds, materials_file
from recheck import flaws, slipped_flow, slipped_hold

PROMPT_STEPS = 2_000_000
PROMPT_SHARE = 0.995
MOST_DRAWS = 1_000_000
OUTCOMES = ["certified", "late", "stopped", "capped", "unstable", "false", "crashed", "refused"]
NEVER_ALLOWED = {"capped", "unstable", "false", "crashed"}


@dataclass
class Result:
    index: int
    request: Request
    outcome: str
    steps: int
    seconds: float
    cause: str


def judged(command: list[str], request: Request) -> tuple[str, str, dict[str, Any]]:
    """The outcome of a run, its cause, and the report."""
    done = subprocess.run(command, capture_output=True, text=True)
    report: dict[str, Any] = json.loads(done.stdout) if done.returncode in (0, 2, 3) else {"error": done.stderr}
    steps, cause = report.get("steps", 0), report.get("error", "")
    if done.returncode == 0:
        if "steady_stress_ratio" in report:
            cause = slipped_flow(Path(report["table"]), request)
        else:
            cause = ", ".join(flaws(Path(report["file"]), request))
        outcome = "false" if cause else "certified" if steps <= PROMPT_STEPS else "late"
    elif done.returncode == 3:
        outcome = "unstable" if "unstable" in cause else "capped" if "step cap came" in cause else "stopped"
    elif done.returncode == 2:
        # A run names its engine before its first step.
        outcome = "stopped" if "engine" in done.stderr.replace(cause, "") else "refused"
    else:
        outcome = "crashed"
    return outcome, cause, report


def attempt(grainpack: str, engine: list[str], index: int, request: Request) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "materials.toml")
        settings.write_text(materials_file(request))
        command = [grainpack, "pack", "--config", str(settings), *engine, *flags(request), "--out", folder]
        outcome, cause, report = judged(command, request)
        steps, seconds = report.get("steps", 0), report.get("seconds", 0)
        if outcome == "certified" and "deform" in request:
            # The last state must balance, but keeps none of the conditions of the start.
            conditions = {"pressure", "virial_pressure", "independent_sides", "shear_stabilized"}
            grains = {key: value for key, value in request.items() if key not in conditions}
            command = [
                grainpack,
                "deform",
                report["file"],
                *engine,
                *flags(request["deform"]),
                "-o",
                f"{folder}/end.mat",
            ]
            if "friction" in request["deform"]:
                grains["friction"] = request["deform"]["friction"]
                grains["materials"] = [own | {"friction": grains["friction"]} for own in request.get("materials", [{}])]
            if "axial" in request["deform"] or request["deform"].get("hold") == "sides":
                axial = AXES[request["dim"] - 1]
                grains["fixed_sides"] = {
                    key: side for key, side in grains.get("fixed_sides", {}).items() if key != axial
                }
            outcome, cause, report = judged(command, grains)
            is_quasi_static = "inertial_number" not in request["deform"]
            if outcome == "certified" and is_quasi_static and (cause := slipped_hold(Path(report["table"]), request)):
                outcome = "false"
            steps, seconds = steps + report.get("steps", 0), seconds + report.get("seconds", 0)
    return Result(index, request, outcome, steps, seconds, cause)


def table(results: list[Result]) -> str:
    groups: dict[str, list[Result]] = {}
    for result in results:
        for kind in kinds(result.request):
            groups.setdefault(kind, []).append(result)
    rows = [["Kind", *(outcome.capitalize() for outcome in OUTCOMES), "Median steps", "Most steps"]]
    rows.append(["---"] * len(rows[0]))
    for kind in sorted(groups, key=lambda kind: (kind == "all", "," not in kind, kind)):
        counts = Counter(result.outcome for result in groups[kind])
        steps = [result.steps for result in groups[kind] if result.outcome in ("certified", "late")] or [0]
        figures = [*(counts[outcome] for outcome in OUTCOMES), round(statistics.median(steps)), max(steps)]
        rows.append([kind, *(f"{figure:,}" for figure in figures)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grainpack", help="the command to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=2000, help="requests to run, not counting those that are refused")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--most-grains", type=int, default=3000)
    parser.add_argument("--max-steps", help="in place of the default cap")
    parser.add_argument("--kind", default="all", help="only the requests of this row of the table")
    parser.add_argument("--log", default=os.devnull, help="a file for each result, as a line of JSON")
    options = parser.parse_args()
    engine = ["--json", "--threads", "1", "--backend", options.backend]
    engine += ["--max-steps", options.max_steps] if options.max_steps else []

    drawn = ((index, draw(options.seed, index, options.most_grains)) for index in range(MOST_DRAWS))
    requests = (numbered for numbered in drawn if options.kind in kinds(numbered[1]))

    def attempt_at(numbered: tuple[int, Request]) -> Result:
        return attempt(options.grainpack, engine, *numbered)

    results: list[Result] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool, open(options.log, "w") as log:
        while missing := options.count - sum(result.outcome != "refused" for result in results):
            for result in pool.map(attempt_at, [next(requests) for _ in range(missing)]):
                results.append(result)
                print(json.dumps(asdict(result)), file=log, flush=True)
    print(table(results))
    for result in results:
        if result.outcome not in ("certified", "refused"):
            cause = result.cause or f"{result.steps:,} steps"
            path = flags(result.request.get("deform", {}))
            words = flags(result.request) + ["then deform", *path] * bool(path)
            print(
                f"\n{result.outcome}: grainpack pack {' '.join(words)}\n  {cause}\n{materials_file(result.request)}",
                end="",
            )
    outcomes = Counter(result.outcome for result in results)
    quick = sum(result.outcome == "certified" and result.steps <= PROMPT_STEPS // 2 for result in results)
    print(f"\n{quick} of {options.count} certified within {PROMPT_STEPS // 2:,} steps", end="")
    print(f"\n{outcomes['certified']} of {options.count} certified within {PROMPT_STEPS:,} steps")
    return int(outcomes["certified"] < PROMPT_SHARE * options.count or bool(NEVER_ALLOWED & outcomes.keys()))


if __name__ == "__main__":
    sys.exit(main())
