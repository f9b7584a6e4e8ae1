"""`prompeter serve` beside `mlflow server`, each with one worker on SQLite. Ours checks and logs each request."""

import asyncio
import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from benchmarks import workloads as w
from benchmarks.peers import QUIET, measure, python_of, report, side
from benchmarks.report import duration, heading, row
from prompeter import Registry
from tests.servers import free_port, wait_until
from tests.serving import ServeCommand

CONNECTIONS = 16
REQUESTS = 100_000


@contextmanager
def mlflow_server(db: str, scratch: Path) -> Iterator[str]:
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [python_of("mlflow"), "-m", "mlflow", "server", "--backend-store-uri", db, "--workers", "1"]
    settings = os.environ | QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        (scratch / "mlflow.log").open("w") as log,
        subprocess.Popen(
            [*command, "--port", str(port)], cwd=scratch, env=settings, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):

        def answers() -> object:
            with suppress(OSError):
                return build_opener(ProxyHandler({})).open(f"{url}/health").status

        try:
            wait_until(answers, 120)
            yield url
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def _request(path: str, token: str = "", body: object = None) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
    start = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(content)}"
    return f"{start}\r\n\r\n".encode() + content


def _seconds_each(url: str, requests: list[bytes], count: int, connections: int = CONNECTIONS) -> float:
    """Send `count` requests over connections that stay open. The client shares the machine, so it does little."""
    waiting = islice(cycle(requests), count)

    async def send() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        for request in waiting:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
        writer.close()

    async def send_all() -> None:
        await asyncio.gather(*(send() for _ in range(connections)))

    start = perf_counter()
    asyncio.run(send_all())
    return (perf_counter() - start) / count


def _megabytes(pid: int) -> tuple[float, float]:
    """Return the resident memory of a process, and that of its children."""

    def resident(number: object) -> float:
        return int(Path(f"/proc/{number}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return resident(pid), sum(map(resident, children))


def _import_files(registry: Registry, folder: Path, turn: int) -> float:
    (files := folder / f"set{turn}").mkdir(parents=True)
    for number in range(1000):
        (files / f"prompt{number}.md").write_text(w.text(number))
    start = perf_counter()
    registry.import_files(files, root=folder, label="production")
    return perf_counter() - start


def serving(scratch: Path) -> None:
    heading("Work through a server", "Prompeter", "Peer", "Ratio", "Target")
    (folder := scratch / "serving").mkdir()
    with ExitStack() as stack:
        stack.enter_context(chdir(folder))
        sides = {name: stack.enter_context(side(name, scratch)) for name in ("Ours", "MLflow")}
        files = {name: f"sqlite:///{folder}/{name}.db" for name in sides}
        for name, ask in sides.items():
            ask("bulk", [0, files[name]])
            ask("label_all", [0])
        ours = stack.enter_context(ServeCommand(files["Ours"]))
        urls = {"Ours": ours.url, "MLflow": stack.enter_context(mlflow_server(files["MLflow"], folder))}
        token = ours.token("editor")
        for name, ask in sides.items():
            ask("connect", [0, urls[name], token])
        report("Load by label, uncached", measure(sides, "load_by_label"), "MLflow", 25)
        report("Search two keywords, 50 of 1,000", measure(sides, "search"), "MLflow", 10)

        names = [w.name(number) for number in range(w.PROMPTS)]
        lookups = [_request(f"/api/v1/prompts/{name}@production", token) for name in names]
        aliases = [_request(f"/api/2.0/mlflow/registered-models/alias?name={name}&alias=production") for name in names]
        turns = [
            (_seconds_each(ours.url, lookups, 5000), _seconds_each(urls["MLflow"], aliases, 400)) for _ in range(5)
        ]
        times = dict(zip(sides, map(median, zip(*turns, strict=True)), strict=True))
        rates = " and ".join(f"{1 / seconds:,.0f}" for seconds in times.values())
        report(f"Label lookups over {CONNECTIONS} connections ({rates} a second)", times, "MLflow", 10)

        heading("Work through our server", "Measured")
        bodies = ({"ref": f"{name}@production", "inputs": call} for name, call in zip(names, cycle(w.text_calls(0))))
        renders = [_request("/api/v1/render", token, body) for body in bodies]
        row(
            (
                "`render` by label, one connection",
                duration(median(_seconds_each(ours.url, renders, 1000, 1) for _ in range(5))),
            )
        )
        for what, registry in (("", ours.registry("editor")), (", directly", Registry("direct.db"))):
            seconds = median(_import_files(registry, folder / "files" / str(len(what)), turn) for turn in range(3))
            row((f"Import and release 1,000 files{what}", duration(seconds)))
        mixed = [request for trio in zip(lookups, lookups[::-1], renders, strict=True) for request in trio]
        for done, count in ((REQUESTS // 10, REQUESTS // 10), (REQUESTS, REQUESTS - REQUESTS // 10)):
            _seconds_each(ours.url, mixed, count)
            own, workers = _megabytes(ours.process.pid)
            row(
                (
                    f"Memory after {done:,} more requests",
                    f"{own:.0f} MB" + f", and {workers:.0f} MB in the worker that has just imported" * bool(workers),
                )
            )
