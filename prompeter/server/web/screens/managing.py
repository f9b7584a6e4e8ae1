"""What is done to a prompt as a whole: tags, a new name, archiving, and updating what builds on it."""

from fastapi import APIRouter, Request, Response

from prompeter.server import bodies
from prompeter.server.state import service_of
from prompeter.server.web.pages import done, page, read_form, url
from prompeter.server.web.plain_words import counted
from prompeter.server.web.screens.common import Number, subject_of

router = APIRouter()


@router.get("/manage/{name:path}")
def manage(request: Request, name: str, version: Number = None) -> Response:
    return page(request, "manage.html", subject=subject_of(request, name, version))


@router.post("/tag/{name:path}")
async def tag(request: Request, name: str) -> Response:
    form = await read_form(request)
    word, present = form.get("remove") or form.get("word", "").strip(), "remove" not in form
    await service_of(request).write(request, bodies.Tag(word=word, names=[name], present=present))
    return done(request, url(request, "/manage/", name), f"{'Added' if present else 'Removed'} the tag “{word}”.")


@router.post("/rename/{name:path}")
async def rename(request: Request, name: str) -> Response:
    new = (await read_form(request)).get("new", "").strip()
    await service_of(request).write(request, bodies.Rename(old=name, new=new))
    return done(request, url(request, "/prompts/", new), "Renamed. Applications that use the old name keep working.")


@router.post("/archive/{name:path}")
async def archive(request: Request, name: str) -> Response:
    archived = "restore" not in await read_form(request)
    await service_of(request).write(request, bodies.Archive(names=[name], archived=archived))
    return done(request, url(request, "/prompts/", name), "Archived." if archived else "Restored.")


@router.post("/relink/{name:path}")
async def relink(request: Request, name: str) -> Response:
    return done(request, url(request, "/prompts/", name), await update_dependents(request, name))


async def update_dependents(request: Request, name: str) -> str:
    """Publish what builds on a prompt again, and return a notice of that."""
    published = (
        await service_of(request).write(
            request, bodies.Relink(name=name, message=f"Takes in the latest version of {name}")
        )
    ).published
    if not published:
        return "No prompt that builds on it needed a new version."
    return f"Made a new version of {counted(len(published), 'prompt')} built on it."
