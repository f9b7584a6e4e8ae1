import pytest

from prompeter import LockFile, TemplateError
from prompeter.prompt.prompt import unwrap
from tests.helpers import write

CLEAN = 'name,prompt,keywords,description,owner,team\nfaq,"Hej, ""{{ navn }}""\nø",rag,About,Ann,x\n'


def imported(registry, content, **options):
    return registry.import_files(write({"sheet.csv": content}) / "sheet.csv", **options)


def test_a_row_becomes_a_template_and_other_columns_metadata(local):
    assert unwrap(imported(local, CLEAN).prompts["faq"]).data() == {
        "description": "About",
        "keywords": ["rag"],
        "metadata": {"owner": "Ann", "team": "x"},
        "syntax": "variables",
        "template": 'Hej, "{{ navn }}"\nø',
    }


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        ('Team;OWNER;Description; Keywords ;Prompt;Name\nx;Ann;About;rag;"Hej, ""{{ navn }}""\nø";faq \n', {}),
        ('name\tprompt\tkeywords\tdescription\towner\tteam\nfaq\t"Hej, ""{{ navn }}""\nø"\trag\tAbout\tAnn\tx', {}),
        ("sep=,\nOur prompts; 2027,,,\n,,,\n\n" + CLEAN.replace("team\n", "team,,\n,,,\n") + "\n,,,,,\n", {}),
        (CLEAN.replace("name,prompt", "Act,Text"), {"name_column": "act", "text_column": "text"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    ],
)
def test_a_sheet_as_spreadsheets_save_it_has_the_same_digest(local, content, options):
    imported(local, CLEAN)
    assert imported(local, content, **options).unchanged == ["faq"]


def test_an_invalid_or_repeated_title_gets_a_derived_name(local):
    report = imported(local, "name,prompt\nQ&A: why?,a\nFAQ,b\nfaq,c\nfaq-2,d\n,Say hello now\n../up,e\n")
    assert {name: prompt.render() for name, prompt in report.prompts.items()} == {
        "Q&A-why": "a",
        "FAQ": "b",
        "faq-3": "c",
        "faq-2": "d",
        "Say-hello-now": "Say hello now",
        "up": "e",
    }
    assert report.notes[1] == "sheet.csv:4: the title 'faq' is named 'faq-3', since an earlier row has it."
    assert len(report.notes) == 4


def test_spaces_before_a_prompt_are_kept_unless_the_header_has_them_too(local):
    assert imported(local, "name,prompt\na,  x\n").prompts["a"].render() == "  x"
    assert imported(local, 'name, prompt\na, "x, y"\n').prompts["a"].render() == "x, y"


def test_a_cell_may_be_long(local):
    assert imported(local, f"name,prompt\na,{'x' * 250_000}\n").prompts["a"].render() == "x" * 250_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title,text\na,b\n", "found 'title', 'text'. Choose them with name_column="),
        ("name,prompt\na,Hello, you\n", "sheet.csv:2: this row has more cells"),
        ('name,prompt\na,"open\nb,c\n', "sheet.csv:2: invalid CSV"),
        ("name,prompt\n", "no rows"),
        ("name,prompt\na,\n", "sheet.csv:2: the row 'a' has no prompt"),
        ("name,prompt,Prompt\na,b,c\n", "stands twice"),
        ("name,prompt\na,{% if x %}\n", "sheet.csv:2: .*syntax="),
    ],
)
def test_a_doubtful_sheet_is_refused(local, content, message):
    with pytest.raises(TemplateError, match=message):
        imported(local, content)


def test_skip_invalid_keeps_the_good_rows(local):
    report = imported(local, "name,prompt\na,\nb,fine\n", skip_invalid=True)
    assert (report.new, [problem.line for problem in report.invalid]) == (["b"], [2])


def test_rows_of_one_title_are_checked_and_tested_under_their_names_after_sorting(local):
    local.import_files(write({"a.csv": "name,prompt\nReply,first\nReply,second"}, "p"))
    local.set_cases("Reply-2", [{"name": "a", "prompt": {"equals": "second"}}])
    LockFile().add(local, "Reply", "Reply-2")
    write({"a.csv": "name,prompt\nReply,second\nReply,first"}, "p")
    assert (LockFile().check_files("p"), [result.passed for result in local.test("p")]) == ([], [True])
    write({"a.csv": "name,prompt\nReply,second\nReply,changed"}, "p")
    assert [drift.name for drift in LockFile().check_files("p")] == ["Reply"]
