"""Generated templates render as they do in plain Jinja2, or fail in both."""

from copy import deepcopy

import jinja2
import pytest

from prompeter import PrompeterError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.render.jinja import compiler
from prompeter.templates.document import to_document, validate
from tests.helpers import STRESS
from tests.render.generated import Program

BATCHES = 100 if STRESS else 4
PROGRAMS = 100_000 if STRESS else 1_000


class Undefined(jinja2.StrictUndefined):
    def __repr__(self):  # Jinja would print "Undefined" within a list.
        return str(self)


def by_jinja(program):
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(program.templates),
        undefined=Undefined,
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        optimized=False,
        **program.options,
    )
    try:
        return environment.get_template("main").render(deepcopy(program.inputs))
    except (jinja2.TemplateRuntimeError, TypeError, ValueError, ArithmeticError, AttributeError):
        return None


def link(program, name="main"):
    """Link without the checks of a publish, which refuse some templates that Jinja renders."""
    model = validate({"template": program.templates[name], **program.options})
    bases = {reference.target: link(program, reference.target) for reference in model.references()}
    return LinkedTemplate(name, None, to_document(model), bases, RenderOptions(), model)


def by_us(template, program):
    try:
        return template.renderer.text(deepcopy(program.inputs))
    except PrompeterError:
        return None


@pytest.mark.parametrize("batch", range(BATCHES))
def test_generated_templates_render_as_in_plain_jinja(batch, monkeypatch):
    if batch % 4 == 0:  # as in a template that is too large to compile its parts in place
        monkeypatch.setattr(compiler, "_INLINED_SIZE", 0)
    seeds, rendered = range(batch, PROGRAMS, BATCHES), 0
    for seed in seeds:
        program = Program(seed)
        expected, template = by_jinja(program), link(program)
        if expected is not None and template.renderer.body.blocks:
            expected = expected.strip()
        assert by_us(template, program) == expected, (seed, program.templates, program.options)
        rendered += expected is not None
    assert rendered > 0.7 * len(seeds)
