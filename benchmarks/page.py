"""The size and the time of each screen in a small and a large registry, and the library beside MLflow's."""

from contextlib import ExitStack, chdir
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import httpx

from benchmarks import workloads as w
from benchmarks.peers import report, side
from benchmarks.report import duration, heading, row
from benchmarks.scale import name_of, template_of
from benchmarks.serving import mlflow_server
from prompeter import Registry
from prompeter.server import sessions
from tests.page.visitors import Visitor, chromium
from tests.serving import ServeCommand

SIZES = ((1000, 500), (10_000, 5000))
"""The prompts, and the versions of the name `deep`."""

_TURNS = 31
_BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"
_SCREENS = {
    "Library": "/",
    "Library, a folder and a keyword": "/?folder=team7&keyword=k0",
    "Library, a word that one prompt has": "/?q=prompt777",
    "Prompt": "/prompts/deep",
    "A base that a tenth of the prompts include": "/prompts/base",
    "History": "/history/deep",
    "Compare": "/compare/deep?against=1",
    "Cases": "/cases/deep",
    "Code": "/code/deep",
    "Editor": "/edit/deep",
    "Playground": "/playground/deep",
    "Releases": "/releases",
    "A release of all prompts": "/releases/1",
    "Review of a release": "/release?name=deep&version=3",
    "Review of an undo": "/release?do=undo&label=production",
    "Proposal": "/proposals/1",
    "Settings": "/settings/users",
}


def _fill(registry: Registry, prompts: int, versions: int) -> None:
    names, included = [name_of(number) for number in range(prompts)], {"template": '{% include "base" %} {{ more }}'}
    registry.publish("base", template_of(0))
    registry.publish_many({name: template_of(n) if n % 10 else included for n, name in enumerate(names)})
    registry.set_label("production", *names)
    newer = registry.publish_many({name: template_of(-n) for n, name in enumerate(names) if n % 10 == 1})
    registry.set_label("staging", *(prompt.ref for prompt in newer))
    for number in range(versions):
        published = registry.publish("deep", template_of(number))
        if number % 10 == 0:
            registry.set_label("production", published.ref)
    registry.set_cases("deep", [{"name": str(n), "inputs": call} for n, call in enumerate(w.text_calls(0, 10))])
    registry.propose("production", "deep")


def _seconds(client: httpx.Client, path: str, body: Any = None) -> float:
    start = perf_counter()
    client.request("POST" if body else "GET", path, json=body, headers={"X-Requested-With": "fetch"}).raise_for_status()
    return perf_counter() - start


def _screens(browser: Any, stack: ExitStack) -> None:
    heading("Screen", "First load", "1,000 prompts", "10,000 prompts", "Growth")
    clients = []
    for prompts, versions in SIZES:
        site = stack.enter_context(ServeCommand(f"{prompts}.db", log=f"{prompts}.log"))
        _fill(site.direct, prompts, versions)
        visitor = stack.enter_context(Visitor(browser, site, "admin"))
        cookies = {sessions.COOKIE: visitor.context.cookies()[0]["value"]}
        clients.append(stack.enter_context(httpx.Client(base_url=site.url, cookies=cookies, trust_env=False)))

    def compare(title: str, size: str, measure: Any) -> None:
        small, large = map(median, zip(*([measure(c, turn) for c in clients] for turn in range(_TURNS)), strict=True))
        row((title, size, duration(small), duration(large), f"{large / small:.1f}×"))

    for title, path in _SCREENS.items():
        with Visitor(browser, site, "admin") as newcomer:
            newcomer.go(path).page.wait_for_load_state("networkidle")
            size = f"{newcomer.page.evaluate(_BYTES) / 1000:.0f} kB"
        compare(title, size, lambda client, _, path=path: _seconds(client, path))

    def preview(client: httpx.Client, turn: int) -> float:
        return _seconds(
            client,
            "/forms/editor/preview",
            {"name": "deep", "start": "deep@1", "case": "0", '["text", "template"]': w.text(turn)},
        )

    def after_a_change(client: httpx.Client, turn: int) -> float:
        client.post("/tag/deep", data={"word": f"t{turn}"}, headers={"X-Requested-With": "fetch"}).raise_for_status()
        return _seconds(client, "/")

    compare("The editor's preview, with the gate", "", preview)
    compare("Library, first after a change", "", after_a_change)


def _beside_mlflow(browser: Any, stack: ExitStack, scratch: Path) -> None:
    """Time a first visit, from the start of the navigation until a prompt's name is on the screen."""
    heading("In the browser", "Prompeter", "Peer", "Ratio", "Target")
    files = {name: f"sqlite:///{Path.cwd()}/{name}.db" for name in ("Ours", "MLflow")}
    for name, file in files.items():
        with side(name, scratch) as ask:
            ask("bulk", [0, file])
    site = stack.enter_context(ServeCommand(files["Ours"]))
    urls = {"Ours": site.url, "MLflow": f"{stack.enter_context(mlflow_server(files['MLflow'], Path.cwd()))}/#/prompts"}
    is_ready = "() => /prompt-\\d{4}/.test(document.body?.innerText) && performance.now()"

    def visit(url: str) -> tuple[float, float]:
        with Visitor(browser, site, "viewer") as visitor:
            visitor.page.goto(url, wait_until="commit")
            # The page's own policy forbids evaluating a text, which is how Playwright would wait.
            while not (ready := visitor.page.evaluate(is_ready)):
                visitor.page.wait_for_timeout(5)
            return ready / 1000, visitor.page.evaluate(_BYTES)

    turns = [[visit(url) for url in urls.values()] for _ in range(9)]
    times = {name: median(turn[index][0] for turn in turns) for index, name in enumerate(urls)}
    sizes = " and ".join(f"{size / 1000:,.0f} kB" for _, size in turns[-1])
    report(f"The list of 1,000 prompts is ready ({sizes})", times, "MLflow", 5)


def page(scratch: Path) -> None:
    (folder := scratch / "page").mkdir()
    with chdir(folder), chromium() as browser:
        with ExitStack() as stack:
            _screens(browser, stack)
        with ExitStack() as stack:
            _beside_mlflow(browser, stack, scratch)
