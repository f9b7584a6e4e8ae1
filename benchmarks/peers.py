"""Runs each piece of work on our side and on the peers', in turns, and prints the ratios."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.report import duration, heading, row

ROOT = Path(__file__).parent.parent
TURNS = 9

_ENVIRONMENTS = {
    "mlflow": [["mlflow==3.19.*", "psycopg[binary]"]],
    "engines": [["minijinja", "jinja2", "langfuse"]],
    "langchain": [["langchain-core"]],
    "original": [["--no-deps", "prompeter==0.0.3"], ["pydantic", "ruamel.yaml"]],
    "lumen": [["--no-deps", "lumen==0.8.0"]],  # Only its template files are read.
}
_SIDES = {
    "Ours": (None, "Prompeter"),
    "OursInJinja": (None, "Prompeter"),
    "MLflow": ("mlflow", "MLflow"),
    "MiniJinja": ("engines", "minijinja"),
    "SandboxedJinja2": ("engines", "sandboxed Jinja2"),
    "Langfuse": ("engines", "Langfuse"),
    "LangChain": ("langchain", "LangChain"),
    "Original": ("original", "Prompeter 0.0.3"),
}
_JINJA_WORK = {
    "blocks": "Inherited blocks, 10 to 30 rows",
    "rag": "A RAG loop with conditions",
    "macros": "Macros with filters",
}
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "PYTHONWARNINGS": "ignore",
}
QUIET |= {"LANGSMITH_TRACING": "false", "LANGFUSE_TRACING_ENABLED": "false", "LANGFUSE_HOST": "http://127.0.0.1:9"}

Ask = Callable[[str, list[Any]], tuple[float, str]]


def python_of(environment: str | None) -> Path:
    if environment is None:
        return Path(sys.executable)
    folder = ROOT / ".venv-bench" / environment
    if not (folder / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for arguments in _ENVIRONMENTS[environment]:
            subprocess.run([folder / "bin/pip", "install", "--quiet", *arguments], check=True, stdout=sys.stderr)
        (folder / ".installed").touch()
    return folder / "bin/python"


@contextmanager
def side(name: str, scratch: Path) -> Iterator[Ask]:
    # Each side sees the benchmarks through a link, and not this checkout's `prompeter` beside them.
    (folder := scratch / name).mkdir(exist_ok=True)
    if not (folder / "benchmarks").exists():
        (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    command = [python_of(_SIDES[name][0]), "-m", "benchmarks.sides", name]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=os.environ | QUIET, stdin=pipe, stdout=pipe, text=True) as process:

        def ask(method: str, arguments: list[Any]) -> tuple[float, str]:
            assert process.stdin and process.stdout
            print(json.dumps([method, arguments]), file=process.stdin, flush=True)
            seconds, results = json.loads(process.stdout.readline())
            return seconds, results

        yield ask


def measure(sides: dict[str, Ask], method: str, *arguments: Any, turns: int = TURNS) -> dict[str, float]:
    """Return each side's median. A callable argument is called anew for each side and turn."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for turn in range(turns):
        results = set()
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            seconds, result = sides[name](method, [turn, *(a() if callable(a) else a for a in arguments)])
            times[name].append(seconds)
            results.add(result)
        if len(results) > 1:
            raise SystemExit(f"the sides disagree about {method}")
    return {name: median(seconds) for name, seconds in times.items()}


def report(work: str, times: dict[str, float], peer: str, target: float | None, ours: str = "Ours") -> None:
    ratio = times[peer] / times[ours]
    verdict = "" if target is None else f"{target:g}×" + ("" if ratio >= target else ", missed")
    shown = f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 1 else 2}f}×" + ("" if ratio >= 1 else " (the peer wins)")
    row((work, duration(times[ours]), f"{_SIDES[peer][1]} {duration(times[peer])}", shown, verdict))


def rendering(scratch: Path) -> None:
    heading("Work", "Prompeter", "Peer", "Ratio", "Target")
    with ExitStack() as stack:
        started = {
            name: stack.enter_context(side(name, scratch)) for name in _SIDES if name not in ("MLflow", "LangChain")
        }

        def compare(names: str, method: str, *arguments: Any) -> dict[str, float]:
            return measure({name: started[name] for name in names.split()}, method, *arguments)

        for size in ((2, 2), (5, 10), (100, 1000)):
            work = "Sections, {}+{:,}".format(*size)
            times = compare("Ours MiniJinja Original", "sections", *size, False)
            report(work, times, "MiniJinja", 2)
            report(work, times, "Original", 10)
            report(f"{work}, as messages", compare("Ours Original", "sections", *size, False, True), "Original", 10)
        for size in ((2, 2), (20, 200), (100, 1000)):
            times = compare("Ours MiniJinja", "sections", *size, True)
            report("Sections, varying up to {}+{:,}".format(*size), times, "MiniJinja", 2)
        times = compare("Ours OursInJinja MiniJinja Langfuse", "text")
        report("Three variables", times, "MiniJinja", 1)
        report("Three variables", times, "Langfuse", 2)
        report("Three variables, `jinja2` syntax", times, "MiniJinja", 2, "OursInJinja")
        for workload, work in _JINJA_WORK.items():
            times = compare("Ours MiniJinja SandboxedJinja2", "jinja", workload)
            report(work, times, "MiniJinja", 2)
            report(work, times, "SandboxedJinja2", 2)
        times = compare("Ours SandboxedJinja2", "lumen", str(python_of("lumen").parent.parent))
        report("Lumen 0.8.0's templates", times, "SandboxedJinja2", 4)


def requests(scratch: Path) -> None:
    heading("Request with 20 turns of history", "Prompeter", "Peer", "Ratio", "Target")
    with ExitStack() as stack:
        sides = {name: stack.enter_context(side(name, scratch)) for name in ("Ours", "LangChain")}
        for with_tools in (False, True):
            for api in ("openai", "openai-responses", "anthropic"):
                work = f"`{api}`{', two tool exchanges' * with_tools}"
                report(work, measure(sides, "request", api, with_tools), "LangChain", 5)


def registries(scratch: Path, kind: str, new_database: Callable[[], str], analyse: Callable[[], None]) -> None:
    heading(f"Work on {kind}", "Prompeter", "Peer", "Ratio", "Target")
    with ExitStack() as stack:
        sides = {name: stack.enter_context(side(name, scratch)) for name in ("Ours", "OursInJinja", "MLflow")}

        def run(
            work: str,
            targets: tuple[float, float],
            method: str,
            *arguments: Any,
            jinja: bool = False,
            jinja_targets: tuple[float | None, float | None] = (None, None),
            turns: int = TURNS,
        ) -> None:
            chosen = {name: ask for name, ask in sides.items() if jinja or name != "OursInJinja"}
            times = measure(chosen, method, *arguments, turns=turns)
            report(work, times, "MLflow", targets[kind == "PostgreSQL"])
            if jinja:
                report(f"{work}, `jinja2` syntax", times, "MLflow", jinja_targets[kind == "PostgreSQL"], "OursInJinja")

        run("Publish 1,000", (50, 25), "bulk", new_database, jinja=True, turns=3)
        analyse()
        run("First load and render", (30, 10), "first_load", jinja=True, jinja_targets=(25, 15))
        run("Look up a label", (80, 20), "by_label")
        run("Cached version", (10, 10), "cached")
        run("Search two keywords, 50 of 1,000", (25, 10), "search")
        run("Publish one", (6, 6), "publish_one", jinja=True)
        run("New process", (6, 5), "cold_start", jinja=True, turns=5)
        run("New process, from a lock file", (10, 10), "cold_start", True, turns=5)
        measure({name: sides[name] for name in ("Ours", "MLflow")}, "bulk_few", new_database, turns=1)
        analyse()
        run("Search two common keywords, 67 of 400", (10, 10), "search_few")
