"""The same work on a registry of 10,000 versions and on one of 100,000."""

import random
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from benchmarks import workloads as w
from benchmarks.report import duration, heading, row
from prompeter import Registry

SIZES = (10_000, 100_000)
DEEP = 5000
"""The versions of the one name that has many."""

_KEYWORDS = [f"k{rank}" for rank in range(300)]
_SKEW = [1 / (rank + 1) for rank in range(300)]
_PEAK = """
import sys
from prompeter.cli import main
try:
    main(sys.argv[1:])
finally:
    print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0], file=sys.stderr)
"""


def template_of(seed: int, *more_keywords: str) -> dict[str, Any]:
    words = [*random.Random(seed).choices(_KEYWORDS, _SKEW, k=4), *more_keywords]
    return {"template": w.text(seed), "syntax": "variables", "keywords": words}


def name_of(number: int) -> str:
    return f"team{number % 50}/prompt{number}"


def _sides(number: int) -> list[str]:
    """Give half of the names `left` and the others `right`. Five have both, in a registry of any size."""
    return ["left", "right"] if number < 5 else ["left" if number % 2 else "right"]


def _fill(url: str, size: int) -> Registry:
    registry, seeds, names = Registry(url), count(), range((size - DEEP) // 5)
    for _ in range(5):
        registry.publish_many({name_of(n): template_of(next(seeds), *_sides(n)) for n in names})
    for _ in range(DEEP):
        registry.publish("deep", template_of(next(seeds)))
    registry.set_label("production", "deep", *map(name_of, names[::2]))
    registry.tag("reviewed", *map(name_of, names[::3]))
    registry.set_label("live", *(f"{name_of(n)}@2" for n in names))
    for start in names[::20]:
        registry.set_label("staging", *(f"{name_of(n)}@3" for n in names[start : start + 20]))
    return registry


def _twenty(turn: int) -> list[str]:
    return [name_of((turn * 7 + n) % 1000) for n in range(20)]


def _timed(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _command(url: str, *arguments: object) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a command in a new process."""
    start = perf_counter()
    command = [sys.executable, "-c", _PEAK, "--db", url, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return perf_counter() - start, int(done.stderr.split()[-1]) / 1000


_SMALL_WORK: dict[str, Callable[[Registry, int], object]] = {
    "Get a version, first time": lambda r, n: r.get(f"{name_of(n)}@2"),
    "Get the latest of 5,000 versions": lambda r, n: r.get("deep"),
    "Get by label": lambda r, n: r.get(f"{name_of(2 * n)}@production"),
    "Set a label": lambda r, n: r.set_label("production", f"deep@{n + 1}"),
    "Publish": lambda r, n: r.publish("deep", template_of(-n)),
    "Page of 50, common keyword": lambda r, n: r.search(["k0"], limit=50, after=name_of(n)),
    "Page of 50, two common keywords": lambda r, n: r.search(["k0", "k1"], limit=50),
    "Page of 10, common and rare keyword": lambda r, n: r.search(["k0", f"k{30 + n % 9}"], limit=10),
    "Page of 5, any of two rare keywords": lambda r, n: r.search(any_keywords=["k298", "k299"], limit=5),
    "Page of 50, common and absent keyword": lambda r, n: r.search(["k0", "absent"], limit=50),
    "Page of 5, label and rare keyword": lambda r, n: r.search([f"k{200 + n}"], label="staging", limit=5),
    "Page of 50, two common keywords that meet five times": lambda r, n: r.search(["left", "right"], limit=50),
    "Page of 50, a tag": lambda r, n: r.search(["reviewed"], limit=50, after=name_of(n)),
    "Page of 50, a tag and a keyword": lambda r, n: r.search(["reviewed", "k0"], limit=50),
    "List 20 releases": lambda r, n: r.releases(label="staging", limit=20),
}


_RELEASING: dict[str, Callable[[Registry, int], object]] = {
    "Promote 20 names": lambda r, n: r.promote("staging", "live", *_twenty(n)),
    "Undo that release": lambda r, n: r.rollback("live"),
}


def _compare(works: dict[str, Callable[[Registry, int], object]], registries: list[Registry]) -> None:
    """Print a row for each work. The works take turns, so one can undo what another did."""
    times: dict[str, list[list[float]]] = {work: [] for work in works}
    for turn in range(1, 100):
        for work, function in works.items():
            times[work].append([_timed(partial(function, registry, turn)) for registry in registries])
    for work, turns in times.items():
        small, large = map(median, zip(*turns, strict=True))
        row((work, duration(small), duration(large), f"{large / small:.1f}×"))


def scale(scratch: Path, kind: str, new_database: Callable[[], str], analyse: Callable[[], None]) -> None:
    urls = [new_database() for _ in SIZES]
    registries = [_fill(url, size) for url, size in zip(urls, SIZES, strict=True)]
    analyse()
    heading(f"On {kind}", *(f"{size:,} versions" for size in SIZES), "Growth")
    for work, function in _SMALL_WORK.items():
        _compare({work: function}, registries)
    _compare(_RELEASING, registries)
    files = [(scratch / f"{kind}{size}", scratch / f"{kind}{size}.jsonl") for size in SIZES]
    commands: dict[str, Callable[[str, Path, Path], tuple[float, float]]] = {
        "`search` for text, all versions": lambda url, *_: _command(url, "search", "no such words", "--all-versions"),
        "`export` (1,001 and 19,001 names)": lambda url, folder, _: _command(url, "export", folder),
        "`status` of those": lambda url, folder, _: _command(url, "status", folder),
        "`import` of those": lambda _, folder, __: _command(new_database(), "import", folder),
        "`db dump`": lambda url, _, dump: _command(url, "db", "dump", dump),
        "`db load`": lambda _, __, dump: _command(new_database(), "db", "load", dump),
        "`db verify`": lambda url, *_: _command(url, "db", "verify"),
    }
    for work, run in commands.items():
        measured = [run(url, *paths) for url, paths in zip(urls, files, strict=True)]
        cells = (f"{duration(seconds)}, {megabytes:.0f} MB" for seconds, megabytes in measured)
        row((work, *cells, f"{measured[1][0] / measured[0][0]:.1f}×"))
    for registry in registries:
        registry.close()
