"""Every screen of the page, and a registry that fills each of them."""

from urllib.parse import quote

from tests.helpers import text

HOSTILE = "<img src=x onerror=alert(1)></textarea><script>alert(1)</script>\"'"
LONG_NAME = "odd #1 & 100%/" + "a-very-long-name-" * 10 + "שם"
ARABIC = "أنت مساعد ودود. أجب عن سؤال {{ name }} باختصار، ولا تخمّن أبدًا."

EMPTY = ["/", "/releases", "/proposals", "/new", "/settings", "/settings/labels", "/settings/webhooks"]
FULL = [
    "/",
    "/?folder=support&q=order",
    "/?q=nothing-has-this",
    "/prompts/support/orders",
    "/prompts/SQLAgent/main",
    "/prompts/Actor/main",
    "/prompts/example_template_instruct_QA_few_shot_RAG",
    f"/prompts/{quote(LONG_NAME)}",
    "/history/summary",
    "/compare/summary",
    "/compare/extraction",
    "/code/rag/answer",
    "/manage/summary",
    "/cases/summary",
    f"/cases/{quote(LONG_NAME)}",
    "/case/rag/answer?case=cites+its+passage",
    "/playground/summary?other=1",
    "/playground/SQLAgent/main",
    "/new/first",
    "/edit/support/orders",
    "/edit/Actor/main",
    "/edit/example_template_instruct_QA_few_shot_RAG",
    f"/edit/{quote(LONG_NAME)}",
    "/releases",
    "/releases/1",
    "/release?name=summary&version=3",
    "/release?do=promote&source=staging&label=production",
    "/release?do=undo&label=staging&release=2",
    "/proposals",
    "/proposals/1",
    "/settings",
    "/settings/users",
    "/settings/tokens",
    "/settings/labels",
    "/settings/webhooks",
    "/settings/log",
]


def fill(registry):
    """Add to the starter prompts what a team would have after some weeks, and texts that could break a page."""
    shorter = registry.get("summary").template.model_dump(exclude_defaults=True) | {"config": {"temperature": 0.2}}
    shorter["template"] = shorter["template"].replace("Summarise", "Briefly sum up")
    registry.publish("summary", shorter, author="editor", message="Shorter, after complaints from support")
    registry.set_label("staging", "summary@2", author="editor", message="Try the shorter wording")
    shorter["template"] += " Write in {{ language }}."
    registry.publish("summary", shorter, author="editor", message="Other languages")
    registry.publish("Actor/main", registry.get("Actor/main").template.model_copy(update={"description": "The base."}))
    registry.tag("weekly", "summary")
    wording = f"{ARABIC}\n{HOSTILE}\n{'unbroken' * 40}\n" + "A long line of plain wording. " * 30
    registry.publish(
        LONG_NAME, text(wording, description=ARABIC + HOSTILE, keywords=[HOSTILE]), author=HOSTILE, message=HOSTILE
    )
    registry.set_cases(LONG_NAME, [{"name": HOSTILE, "inputs": {"name": HOSTILE}, "prompt": {"lacks": HOSTILE}}])
    registry.set_label("staging", LONG_NAME, message=HOSTILE)
    registry.admin.protect("production", 1)
    registry.propose("production", "summary@2", LONG_NAME, author="editor", message="Both read well in staging")
    registry.admin.add_user("ci", "editor")
    registry.admin.create_token("ci", HOSTILE)
