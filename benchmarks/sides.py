"""How each side does each piece of work. A side runs in a process and an environment of its own.

The parent sends a line of JSON naming a method; the method returns the work to time and how many
operations that is. The reply is the seconds per operation and a hash of the results.
"""

import gc
import json
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

from benchmarks import workloads as w

Work = tuple[Callable[[], list[Any]], int]


def rendering(render: Callable[..., Any], calls: list[w.Call], *first: str) -> Work:
    """Each output is dropped at once, since keeping large ones costs every side the same page faults."""

    def repeatedly() -> None:
        if first:
            template = first[0]
            for call in repeated:
                render(template, **call)
        else:
            for call in repeated:
                render(**call)

    repeated, results = calls * 30, [render(*first, **call) for call in calls]
    return lambda: repeatedly() or results, len(repeated)


def together(works: list[Work]) -> Work:
    return lambda: [work() for work, _ in works], sum(operations for _, operations in works)


def requesting(build: Callable[..., Any], calls: list[w.Call], *first: str) -> Work:
    """The APIs lay messages out differently, so the sides are compared by the texts in their requests."""

    def texts(value: Any) -> list[str]:
        if isinstance(value, dict):
            value = [value.get(key) for key in ("system", "messages", "input", "content", "text", "output")]
        if isinstance(value, list):
            return [text for member in value for text in texts(member)]
        return [value] if value else []

    work, operations = rendering(build, calls, *first)
    said = [texts(build(*first, **call)) for call in calls]
    return lambda: work() and said, operations


class Registries(ABC):
    """The work of a registry, in terms of the calls that each one has."""

    @abstractmethod
    def open(self, url: str) -> None: ...
    @abstractmethod
    def publish_all(self, numbers: range) -> list[Any]: ...
    @abstractmethod
    def publish(self, number: int, seed: int) -> int: ...
    @abstractmethod
    def label(self, name: str) -> None: ...
    @abstractmethod
    def load_and_render(self, name: str, call: w.Call) -> str: ...
    @abstractmethod
    def ask(self, name: str) -> int: ...
    @abstractmethod
    def get_cached(self, names: list[str]) -> Callable[[], list[Any]]: ...
    @abstractmethod
    def find(self, keywords: list[str]) -> list[str]: ...
    @abstractmethod
    def program(self, lock: bool) -> str: ...

    def bulk(self, turn: int, url: str) -> Work:
        self.open(url)
        return lambda: self.publish_all(range(w.PROMPTS)), 1

    def first_load(self, turn: int) -> Work:
        names, calls = [w.name(100 * turn + n) for n in range(100)], w.text_calls(turn, 100)
        return lambda: [self.load_and_render(*pair) for pair in zip(names, calls, strict=True)], 100

    def by_label(self, turn: int) -> Work:
        names = [w.name(20 * turn + n) for n in range(20)]
        for name in names:
            self.label(name)
            self.ask(name)
        return lambda: [self.ask(name) for name in names * 5], 100

    def label_all(self, turn: int) -> Work:
        return lambda: [self.label(w.name(number)) for number in range(w.PROMPTS)], 1

    def connect(self, turn: int, url: str, token: str) -> Work:
        return lambda: [self.open_server(url, token)], 1

    def open_server(self, url: str, token: str) -> None:
        self.open(url)

    def load_by_label(self, turn: int) -> Work:
        """Neither the client nor the server has seen these names."""
        return lambda: [self.ask(w.name(50 * turn + n)) for n in range(50)], 50

    def cached(self, turn: int) -> Work:
        work = self.get_cached([w.name(20 * turn + n) for n in range(20)] * 500)
        work()
        return work, 10_000

    def search(self, turn: int) -> Work:
        pairs = [[f"team{n % 4}", f"topic{(n + turn) % 5}"] for n in range(20)]
        return lambda: [self.find(pair) for pair in pairs], 20

    def bulk_few(self, turn: int, url: str) -> Work:
        self.open(url)
        return lambda: self.publish_all(w.FEW), 1

    def search_few(self, turn: int) -> Work:
        pairs = [[f"half{n % 2}", f"third{(n + turn) % 3}"] for n in range(20)]
        return lambda: [self.find(pair) for pair in pairs], 20

    def publish_one(self, turn: int) -> Work:
        return lambda: [self.publish(20 * turn + n, 5000 + n) for n in range(20)], 20

    def cold_start(self, turn: int, lock: bool = False) -> Work:
        command = [sys.executable, "-c", self.program(lock), json.dumps(w.text_calls(turn, 1)[0])]
        return lambda: [subprocess.run(command, capture_output=True, check=True, text=True).stdout], 1


class Ours(Registries):
    syntax = "variables"

    def _prompt(self, templates: dict[str, Any]) -> Any:
        from prompeter import Registry

        return Registry(":memory:").publish_many(templates)[-1]

    def sections(self, turn: int, examples: int, pieces: int, varying: bool, as_messages: bool = False) -> Work:
        prompt, calls = self._prompt({"a": w.SECTIONS}), w.section_calls(turn, examples, pieces, varying)
        return rendering(prompt.render_messages if as_messages else prompt.render, calls)

    def text(self, turn: int) -> Work:
        return rendering(self._prompt({"a": {"template": w.text(0), "syntax": self.syntax}}).render, w.text_calls(turn))

    def jinja(self, turn: int, workload: str) -> Work:
        templates, calls = w.JINJA[workload]
        return rendering(
            self._prompt({name: {"template": text} for name, text in templates.items()}).render, calls(turn)
        )

    def request(self, turn: int, api: str, with_tools: bool) -> Work:
        system, user = ({"role": role, "content": text} for role, text in w.CHAT.items())
        prompt = self._prompt({"a": {"messages": [system, {"placeholder": "history"}, user], "config": w.CHAT_CONFIG}})
        return requesting(prompt.request, w.chat_calls(turn, with_tools), api)

    def lumen(self, turn: int, folder: str) -> Work:
        from prompeter import Registry

        registry, calls = Registry(":memory:"), w.lumen_calls(turn)
        templates = {
            name.removesuffix(".jinja2"): {"template": text} for name, text in w.lumen_templates(folder).items()
        }
        registry.publish_many(templates)
        return together([rendering(registry.get(name).render, calls) for name in templates])

    def open(self, url: str) -> None:
        from prompeter import Registry

        self.url, self.registry = url, Registry(url)
        self.registry.upgrade()
        self.texts = {seed: w.text(seed) for seed in (*range(w.PROMPTS), *w.FEW, *range(5000, 5020))}

    def open_server(self, url: str, token: str) -> None:
        from prompeter import Registry

        self.registry = Registry(url, token=token)

    def _template(self, number: int, seed: int) -> dict[str, Any]:
        return {"template": self.texts[seed], "syntax": self.syntax, "keywords": w.keywords(number)}

    def publish_all(self, numbers: range) -> list[Any]:
        published = self.registry.publish_many({w.name(number): self._template(number, number) for number in numbers})
        return [prompt.version for prompt in published]

    def publish(self, number: int, seed: int) -> int:
        return int(self.registry.publish(w.name(number), self._template(number, seed)).version or 0)

    def label(self, name: str) -> None:
        self.registry.set_label("production", f"{name}@1")

    def load_and_render(self, name: str, call: w.Call) -> str:
        return self.registry.get(f"{name}@1").render(**call)

    def ask(self, name: str) -> int:
        return self.registry.get(f"{name}@production").version or 0

    def get_cached(self, names: list[str]) -> Callable[[], list[Any]]:
        get, refs = self.registry.get, [f"{name}@1" for name in names]
        return lambda: [prompt.name for prompt in [get(ref) for ref in refs][:20]]

    def find(self, keywords: list[str]) -> list[str]:
        return [record.name for record in self.registry.search(keywords)]

    def program(self, lock: bool) -> str:
        from prompeter import LockFile

        LockFile().add(self.registry, f"{w.name(7)}@1", force=True)
        prompt = f"load_lock()['{w.name(7)}']" if lock else f"Registry({self.url!r}).get('{w.name(7)}@1')"
        return f"import json, sys, prompeter; print(prompeter.{prompt}.render(**json.loads(sys.argv[1])))"


class OursInJinja(Ours):
    syntax = "jinja2"


class MLflow(Registries):
    def open(self, url: str) -> None:
        import mlflow

        self.url = url
        mlflow.set_tracking_uri(url)
        mlflow.set_registry_uri(url)
        self.client = mlflow.MlflowClient()  # quicker than the functions, which make one per call
        self.texts = {seed: w.text(seed) for seed in (*range(w.PROMPTS), *w.FEW, *range(5000, 5020))}

    def publish_all(self, numbers: range) -> list[Any]:
        return [self.publish(number, number) for number in numbers]

    def publish(self, number: int, seed: int) -> int:
        tags = dict.fromkeys(w.keywords(number), "1")
        return int(self.client.register_prompt(w.name(number), self.texts[seed], tags=tags).version)

    def label(self, name: str) -> None:
        self.client.set_prompt_alias(name, "production", 1)

    def load_and_render(self, name: str, call: w.Call) -> str:
        return str(self.client.load_prompt(f"prompts:/{name}/1").format(**call))

    def ask(self, name: str) -> int:
        return int(self.client.load_prompt(f"prompts:/{name}@production", cache_ttl_seconds=0).version)

    def get_cached(self, names: list[str]) -> Callable[[], list[Any]]:
        get, refs = self.client.load_prompt, [f"prompts:/{name}/1" for name in names]
        return lambda: [prompt.name for prompt in [get(ref) for ref in refs][:20]]

    def find(self, keywords: list[str]) -> list[str]:
        return [prompt.name for prompt in self.client.search_prompts(" AND ".join(f"tags.{k} = '1'" for k in keywords))]

    def program(self, lock: bool) -> str:
        return (
            f"import json, sys, mlflow; mlflow.set_tracking_uri({self.url!r}); "
            f"print(mlflow.genai.load_prompt('prompts:/{w.name(7)}/1').format(**json.loads(sys.argv[1])))"
        )


class MiniJinja:
    def _render(self, templates: dict[str, str], calls: list[w.Call]) -> Work:
        import minijinja

        environment = minijinja.Environment(templates=templates, undefined_behavior="strict")
        return rendering(environment.render_template, calls, [*templates][-1])

    def sections(self, turn: int, examples: int, pieces: int, varying: bool) -> Work:
        return self._render({"a": w.SECTIONS_IN_JINJA}, w.section_calls(turn, examples, pieces, varying))

    def text(self, turn: int) -> Work:
        return self._render({"a": w.text(0)}, w.text_calls(turn))

    def jinja(self, turn: int, workload: str) -> Work:
        templates, calls = w.JINJA[workload]
        return self._render(templates, calls(turn))


class SandboxedJinja2(MiniJinja):
    def _environment(self, templates: dict[str, str]) -> Any:
        from jinja2 import DictLoader, StrictUndefined
        from jinja2.sandbox import SandboxedEnvironment

        class Sandbox(SandboxedEnvironment):
            def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:  # Lumen reads these two.
                return attr in ("__name__", "__doc__") or super().is_safe_attribute(obj, attr, value)

        return Sandbox(loader=DictLoader(templates), undefined=StrictUndefined, auto_reload=False)

    def _render(self, templates: dict[str, str], calls: list[w.Call]) -> Work:
        return rendering(self._environment(templates).get_template([*templates][-1]).render, calls)

    def lumen(self, turn: int, folder: str) -> Work:
        templates, calls = w.lumen_templates(folder), w.lumen_calls(turn)
        environment = self._environment(templates)
        work, operations = together([rendering(environment.get_template(name).render, calls) for name in templates])
        # Lumen strips its prompts, as we do. Here that takes no measurable time.
        return lambda: [[text.strip() for text in texts] for texts in work()], operations


class Langfuse:
    def text(self, turn: int) -> Work:
        from langfuse.api import Prompt_Text
        from langfuse.model import TextPromptClient

        stored = Prompt_Text(name="a", version=1, prompt=w.text(0), config={}, labels=[], tags=[])
        return rendering(TextPromptClient(stored).compile, w.text_calls(turn))


class LangChain:
    """Its quickest way to a request: f-string templates, and no runnable. Its core writes only the chat API's form."""

    def request(self, turn: int, api: str, with_tools: bool) -> Work:
        from langchain_core.messages import convert_to_openai_messages
        from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

        system, user = ((role, text.replace("{{ ", "{").replace(" }}", "}")) for role, text in w.CHAT.items())
        template = ChatPromptTemplate([system, MessagesPlaceholder("history"), user])

        def build(**inputs: Any) -> dict[str, Any]:
            return {**w.CHAT_CONFIG, "messages": convert_to_openai_messages(template.format_messages(**inputs))}

        return requesting(build, w.chat_calls(turn, with_tools))


class Original:
    """Prompeter 0.0.3."""

    def sections(self, turn: int, examples: int, pieces: int, varying: bool, as_messages: bool = False) -> Work:
        # It imports this package for markup alone, which the workload does not use.
        sys.modules["markdown_strings"] = ModuleType("markdown_strings")
        from prompeter import get_prompt_template

        (path := Path("sections.json")).write_text(json.dumps(w.SECTIONS))
        template: Any = get_prompt_template(path)
        render = template.construct_messages if as_messages else template.construct_prompt
        return rendering(render, w.section_calls(turn, examples, pieces, varying))


def serve(side: object) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        method, arguments = json.loads(line)
        work, operations = getattr(side, method)(*arguments)
        gc.collect()
        start = perf_counter()
        results = work()
        seconds = (perf_counter() - start) / operations
        print(json.dumps([seconds, sha256(json.dumps(results).encode()).hexdigest()]), file=replies, flush=True)


if __name__ == "__main__":
    serve(globals()[sys.argv[1]]())
