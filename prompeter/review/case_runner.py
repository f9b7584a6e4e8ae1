"""Renders cases and, if asked to, sends them to a model a few at a time."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from prompeter.errors import InvalidArgumentError, PrompeterError, brief, quoted
from prompeter.prompt.prompt import Prompt
from prompeter.providers.apis import ANTHROPIC, APIS, CHAT, Api
from prompeter.providers.calls import ModelCallError, ModelClient, import_extra
from prompeter.render.values import Values, copy_containers
from prompeter.review.case_results import CaseReport, CaseResult, CasesInterrupted
from prompeter.review.cases import Suite, render_case
from prompeter.review.replies import settings_for
from prompeter.review.reply_checks import reply_failures, reply_text
from prompeter.templates.cases import CaseData

_MOST_AT_A_TIME = 64
_SECONDS_PER_CHECK = 0.05


class ModelOptions(NamedTuple):
    """How to call a model. Without `provider` and `model`, the prompt's config decides."""

    provider: Api | None = None
    model: str | None = None
    concurrency: int = 4
    timeout: float = 120

    def checked(self) -> "ModelOptions":
        if self.provider not in (None, *APIS):
            raise InvalidArgumentError(f"unknown provider {brief(self.provider)}. Use {quoted(APIS)}.")
        if not isinstance(self.model, str | None):
            raise InvalidArgumentError(f"model must be a name, not {brief(self.model)}.")
        if type(self.concurrency) is not int or not 0 < self.concurrency <= _MOST_AT_A_TIME:
            raise InvalidArgumentError(
                f"concurrency must be from 1 to {_MOST_AT_A_TIME}, not {brief(self.concurrency)}."
            )
        if type(self.timeout) not in (int, float) or not 0 < self.timeout < float("inf"):
            raise InvalidArgumentError(f"timeout must be a number of seconds above 0, not {brief(self.timeout)}.")
        return self


class _Call(NamedTuple):
    position: int
    """Where the case's result stands in the report."""
    provider: Api
    request: dict[str, Any]
    settings: dict[str, Any]
    checks: dict[str, Any]


def run_cases(
    suites: Sequence[Suite], options: ModelOptions | None, progress: Callable[[str, int, int], object] | None = None
) -> CaseReport:
    """Run every case. Only with `options` is a model called, and only for the cases whose text passes."""
    report, calls = CaseReport(), []
    report.without_cases = [suite.source for suite in suites if not suite.cases]
    for source, prompt, cases in suites:
        target = choose_model(prompt, options) if options and cases else None
        for case in cases:
            text, failures = render_case(partial(_render, prompt), case)
            if target and not failures:
                try:
                    calls.append(_prepare(len(report), prompt, *target, case))
                except PrompeterError as error:
                    failures.append(str(error).rstrip("."))
            failures = [failure.removeprefix(f"{prompt.ref}: ") for failure in failures]
            status: Any = "failed" if failures else "interrupted" if target else "passed"
            report.append(CaseResult(source, case["name"], status, failures, text))
    if options and calls:
        _call_until_interrupted(calls, report, options, progress or (lambda *_: None))
    return report


def _render(prompt: Prompt, values: Values) -> str:
    return prompt.render(**values)


def choose_model(prompt: Prompt, options: ModelOptions) -> tuple[Api, str]:
    """Return the provider and the model. Of several in the config, the first provider that has its own is taken."""
    config = prompt.config
    own = (name for name in APIS if isinstance(config.get(name), dict) and "model" in config[name])
    shared = options.model or config.get("model")
    likely = (ANTHROPIC if str(shared).startswith("claude") else CHAT) if shared else next(own, CHAT)
    provider = options.provider or likely
    if not isinstance(model := options.model or settings_for(config, provider).get("model"), str):
        raise InvalidArgumentError(
            f"{prompt.ref} names no model{f' for {provider}' if options.provider else ''}.",
            code="model_missing",
            hint="Pass model=, or put 'model' into its config.",
        )
    return provider, model


def _prepare(position: int, prompt: Prompt, provider: Api, model: str, case: CaseData) -> _Call:
    request = dict(prompt.request(provider, **copy_containers(case.get("inputs", {})))) | {"model": model}
    return _Call(position, provider, request, settings_for(prompt.config, provider), case.get("reply", {}))


def _call_until_interrupted(
    calls: Sequence[_Call], report: CaseReport, options: ModelOptions, progress: Callable[[str, int, int], object]
) -> None:
    """Make the calls in a thread with an event loop of its own, since the caller's may already be running one."""
    import_extra("jsonschema")  # A missing package must show before any call has been paid for.
    clients = {provider: ModelClient(provider) for provider in dict.fromkeys(call.provider for call in calls)}
    stop = threading.Event()
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                work = thread.submit(asyncio.run, _call_all(calls, clients, report, options, stop))
                while wait([work], _SECONDS_PER_CHECK).not_done:
                    done = sum(report[call.position].status != "interrupted" for call in calls)
                    progress("Calling the model", done, len(calls))
            finally:
                stop.set()
    except KeyboardInterrupt:
        raise CasesInterrupted(report) from None
    work.result()


async def _call_all(
    calls: Sequence[_Call],
    clients: dict[Api, ModelClient],
    report: CaseReport,
    options: ModelOptions,
    stop: threading.Event,
) -> None:
    waiting = iter(calls)

    async def work() -> None:
        for call in waiting:
            report[call.position] = await _result_of(
                call, clients[call.provider], report[call.position], options.timeout
            )

    workers = asyncio.gather(*(work() for _ in range(options.concurrency)))
    try:
        while not workers.done() and not stop.is_set():
            await asyncio.wait([workers], timeout=_SECONDS_PER_CHECK)
        workers.cancel()
        with suppress(asyncio.CancelledError):
            await workers
    finally:
        for client in clients.values():
            await client.close()


async def _result_of(call: _Call, client: ModelClient, rendered: CaseResult, timeout: float) -> CaseResult:
    try:
        reply = await client.call(call.request, timeout)
    except ModelCallError as error:
        return rendered._replace(status="failed", failures=[error.message], model=call.request["model"])
    failures = reply_failures(reply, call.checks, call.settings)
    return rendered._replace(
        status="failed" if failures else "passed",
        failures=failures,
        reply=reply_text(reply),
        model=reply.model or call.request["model"],
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cut_off=reply.is_cut_off,
        seconds=round(reply.seconds, 3),
    )
