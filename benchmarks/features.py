"""Each feature on large inputs, through the library, the CLI and a server, on SQLite."""

import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks import workloads as w
from benchmarks.report import duration, heading, row
from prompeter import LockFile, Registry, load_lock
from tests.serving import ServeCommand, Served

CHILDREN = [f"agents/child{number}" for number in range(500)]


def _write_files(base: str) -> None:
    Path("prompts/agents").mkdir(parents=True, exist_ok=True)
    Path("prompts/base.jinja2").write_text(base + w.BLOCKS["base"])
    for number, name in enumerate(CHILDREN):
        Path(f"prompts/{name}.jinja2").write_text(w.BLOCKS["child"].replace("Tables:", w.text(number)))
    dice = random.Random(0)
    lines = [w.prose(dice, 100) + " {{ who }}" * (number % 25 == 0) for number in range(2500)]
    Path("big.md").write_text("\n".join(lines))
    Path("big2.md").write_text("\n".join(line.upper() if n % 100 == 1 else line for n, line in enumerate(lines)))


def _process(*arguments: str) -> None:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode > (arguments[2:3] in (("status",), ("diff",))) or "Error" in done.stderr:
        raise SystemExit(done.stderr)


def _time_in_turn(works: list[Callable[[], object]], turns: int = 3) -> list[float]:
    """Return each work's median. Every run starts from the same files, and the last run's changes stay."""
    kept = [Path(name) for name in ("prompeter.db", "prompeter.lock")]
    before = {path: path.read_bytes() for path in kept if path.exists()}
    times: list[list[float]] = [[] for _ in works]
    for index, work in list(enumerate(works)) * turns:
        shutil.rmtree("out", ignore_errors=True)
        for path in kept:  # The server has the database open, so the file is never missing.
            if path in before:
                Path("restored").write_bytes(before[path])
                Path("restored").replace(path)
            else:
                path.unlink(missing_ok=True)
        start = perf_counter()
        work()
        times[index].append(perf_counter() - start)
    return list(map(median, times))


def _each_way(work: str, library: Callable[[Registry], object], command: str | None, server: Served | None) -> None:
    """Print a row with the time of the library on the database, of the command, and of the library through a server."""
    ways = [
        lambda: library(Registry()),
        command and (lambda: _process("-m", "prompeter", *command.split())),
        server and (lambda: library(server.registry("admin"))),
    ]
    times = iter(_time_in_turn(list(filter(None, ways))))
    row((work, *(duration(next(times)) if way else "" for way in ways)))


def _release_with_cases() -> None:
    """Release 200 changed prompts from a new registry object, which has compiled none of them."""
    dice, names = random.Random(0), [f"prompt{number}" for number in range(200)]
    body = "{{ question }}{% for piece in context %}\n- {{ piece }}{% endfor %}"
    for db in ("bare.db", "cases.db"):
        with Registry(db) as registry:
            for label in ("production", "staging"):
                chats = {
                    name: {
                        "messages": [
                            {"role": "system", "content": w.prose(dice, 600)},
                            {"role": "user", "content": body},
                        ]
                    }
                    for name in names
                }
                registry.set_label(label, *(prompt.ref for prompt in registry.publish_many(chats)))
            for name in names if db == "cases.db" else ():
                inputs = [{"question": w.prose(dice, 80), "context": [w.prose(dice, 150)] * (n % 4)} for n in range(20)]
                checks = [{"contains": [each["question"][:12]], "lacks": ["TODO"]} for each in inputs]
                registry.set_cases(
                    name, [{"name": str(n), "inputs": inputs[n], "prompt": checks[n]} for n in range(20)]
                )

    def release(db: str) -> float:
        shutil.copy(db, "release.db")
        with Registry("release.db") as registry:
            start = perf_counter()
            registry.promote("staging", "production")
            return perf_counter() - start

    bare, tested = map(median, zip(*((release("bare.db"), release("cases.db")) for _ in range(9)), strict=True))
    row(
        (
            f"Release 200 chats with 20 cases each (without: {duration(bare)})",
            f"{duration(tested)}, {tested / bare:.1f}×",
            "",
            "",
        )
    )
    shutil.copy("cases.db", "prompeter.db")
    with ServeCommand("prompeter.db") as server:
        server.token("admin")
        _each_way("Test them", lambda r: r.test(*names), f"test {' '.join(names)}", server)


def features(scratch: Path) -> None:
    (folder := scratch / "features").mkdir()
    with chdir(folder), ServeCommand("prompeter.db") as server:
        server.token("admin")
        timed = partial(_each_way, server=server)
        heading("Work", "Library", "CLI, in a new process", "Library, through a server")
        bare, helped = _time_in_turn(
            [lambda: _process("-c", "import click"), lambda: _process("-m", "prompeter", "--help")], 15
        )
        row((f"`--help` (`import click` takes {duration(bare)})", "", f"{duration(helped)}, {helped / bare:.1f}×", ""))
        _write_files("")
        timed("Check a base with 500 children", lambda r: r.check("prompts"), "check prompts")
        timed("Import and label them", lambda r: r.import_files("prompts", label="live"), "import prompts --label live")
        refs = [f"{name}@live" for name in CHILDREN]
        timed("Lock the 500", lambda r: LockFile().add(r, *refs), f"lock add {' '.join(refs)}")
        timed("Load that lock file", lambda r: load_lock(), None, server=None)
        timed("Check it", lambda r: LockFile().check(r), "lock check")
        timed(
            "Check it against the files",
            lambda r: LockFile().check_files("prompts"),
            "lock check --files prompts",
            server=None,
        )
        timed("Write its types", lambda r: LockFile().write_types("typed.py"), "lock types -o typed.py", server=None)
        _write_files("Changed. ")
        timed("Status after the base changed", lambda r: r.status("prompts"), "status prompts")
        timed(
            "Import that, through the gate",
            lambda r: r.import_files("prompts", label="live"),
            "import prompts --label live",
        )
        timed("Update the lock file", lambda r: LockFile().update(r), "lock update")
        timed("Promote the 500", lambda r: r.promote("live", "production"), "promote live production")
        timed("Propose the 500", lambda r: r.propose("canary", *refs), f"label set canary --propose {' '.join(refs)}")
        timed("List the releases", lambda r: r.releases(), "releases")
        timed("Roll back the 500", lambda r: r.rollback("live", *CHILDREN), f"rollback live {' '.join(CHILDREN)}")
        timed("Diff two labels", lambda r: r.diff_labels("live", "production"), "diff --labels live production")
        timed("Tag the 500", lambda r: r.tag("reviewed", *CHILDREN), f"tag add reviewed {' '.join(CHILDREN)}")
        timed("Search the text that they include", lambda r: r.search(text="Changed."), "search Changed.")
        timed("List the dependents", lambda r: r.dependents("base"), "dependents base")
        timed("Get them as a prompt set", lambda r: r.prompt_set("agents", label="live"), None)
        timed("Export them", lambda r: r.export("out"), "export out")
        timed("Rename their base", lambda r: r.rename("base", "core"), "rename base core")
        timed("Import a 250 KB prompt", lambda r: r.import_files("big.md"), "import big.md")
        timed("Get and render it", lambda r: r.get("big").render(who="me"), "render big --var who=me")
        timed("Diff it with an edited file", lambda r: str(r.diff("big", "big2.md")), "diff big big2.md")
        timed("Purge it", lambda r: r.purge("big"), "purge big --yes")
    with chdir(folder):
        _release_with_cases()
