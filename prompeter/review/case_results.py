"""What comes of running cases."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class CaseResult(NamedTuple):
    ref: str
    """The version that was tested, or the file."""
    case: str
    status: Literal["passed", "failed", "interrupted"]
    failures: list[str]
    prompt: str | None
    """The rendered text, unless it could not be rendered."""
    reply: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    """How long the model took."""
    cut_off: bool = False
    """Whether the reply ended at the limit on tokens."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"


class CaseReport(list[CaseResult]):
    """A result for each case, in the order of the cases."""

    without_cases: Sequence[str] = ()
    """The refs and files that have no case to run."""

    @property
    def passed(self) -> bool:
        """Whether each prompt that was named has cases, and all of them passed."""
        return bool(self) and not self.without_cases and all(result.passed for result in self)

    @property
    def failed(self) -> list[CaseResult]:
        return [result for result in self if result.status == "failed"]


class CasesInterrupted(KeyboardInterrupt):
    """Ctrl-C came while a model was being called. `report` has the results so far, and the rest as interrupted."""

    def __init__(self, report: CaseReport) -> None:
        super().__init__()
        self.report = report
