"""The library: all prompts, with folders, search and filters."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from prompeter.names import fold
from prompeter.server.state import backend_of
from prompeter.server.web.pages import page
from prompeter.server.web.screens.common import overview_of
from prompeter.storage import browsing, query
from prompeter.storage.names import name_states
from prompeter.templates.category import Language, PromptMethod, PromptStyle, PromptTask, keyword_key

router = APIRouter()

PER_PAGE = 50
_FOLDERS_SHOWN = 40
_KEYWORDS_SHOWN = 100
_CATEGORIES = {"task": PromptTask, "style": PromptStyle, "method": PromptMethod, "language": Language}
_CATEGORY_WORDS = {fold(member.value) for choices in _CATEGORIES.values() for member in choices}


class Filters(BaseModel):
    q: str = ""
    folder: str = ""
    keyword: list[str] = []
    task: str = ""
    style: str = ""
    method: str = ""
    language: str = ""
    label: str = ""
    archived: bool = False
    after: str = ""


@router.get("/")
def library(request: Request, filters: Annotated[Filters, Query()]) -> Response:
    backend, overview = backend_of(request), overview_of(request)
    criteria: Any = {name: getattr(filters, name) or None for name in (*_CATEGORIES, "label", "after")}
    criteria |= {"prefix": filters.folder and f"{filters.folder}/", "limit": PER_PAGE + 1}
    found = backend.search(
        query.Query.of(filters.keyword, criteria | {"archived": filters.archived}).with_words(filters.q)
    )
    keys = {record.name: fold(record.name) for record in found}
    states, bases = (
        name_states(backend.database, keys.values()),
        browsing.bases_among(backend.database, [*keys.values()]),
    )
    chosen = list(map(keyword_key, filters.keyword))
    return page(
        request,
        "library.html",
        filters=filters,
        given=filters.model_dump(exclude_defaults=True, exclude={"after"}),
        found=found[:PER_PAGE],
        after=found[PER_PAGE - 1].name if found[PER_PAGE:] else None,
        latest={state.name: state.latest for state in states.values()},
        shared={name for name, key in keys.items() if key in bases},
        overview=overview,
        folders=_folders(overview, filters.folder),
        keywords=_keywords(overview, chosen),
        chosen=chosen,
        suggested=_matching_keywords(overview, filters.q, chosen),
        categories={
            name: [member.value for member in choices if fold(member.value) in overview.keywords]
            for name, choices in _CATEGORIES.items()
        },
        proposals=browsing.undecided_proposals(backend.database),
    )


def _folders(overview: browsing.Overview, current: str) -> list[str]:
    """Return the top folders, and those inside each folder on the way to the current one."""
    opened = {"", *browsing.folders_of(f"{current}/")}
    listed = [folder for folder in overview.folders if folder.rpartition("/")[0] in opened]
    # If there are too many, those nearest to the current folder stay.
    nearest = sorted(listed, key=lambda folder: (folder not in opened, -folder.count("/")))[:_FOLDERS_SHOWN]
    return sorted(nearest, key=lambda folder: fold(folder).split("/"))


def _keywords(overview: browsing.Overview, chosen: list[str]) -> list[str]:
    """Return the commonest keywords that no category filter stands for, and the chosen ones."""
    common = sorted(overview.keywords.keys() - _CATEGORY_WORDS, key=lambda word: (-overview.keywords[word], word))
    return list(dict.fromkeys([*common[:_KEYWORDS_SHOWN], *chosen]))


def _matching_keywords(overview: browsing.Overview, typed: str, chosen: list[str]) -> list[str]:
    """The search looks at names and texts, so a keyword that starts with what was typed is offered beside it."""
    start = keyword_key(typed)
    return [word for word in overview.keywords if start and word.startswith(start) and word not in chosen][:5]
