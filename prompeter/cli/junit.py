"""The results of cases as JUnit XML, which CI systems display."""

import re
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from prompeter.files.disk import make_folder, replacing
from prompeter.review.case_results import CaseReport, CaseResult

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(file: str, report: CaseReport) -> None:
    root = Element("testsuites", _totals(report))
    for ref, grouped in groupby(report, lambda result: result.ref):
        suite = SubElement(root, "testsuite", _totals(results := list(grouped)), name=ref)
        for result in results:
            case = SubElement(suite, "testcase", classname=ref, name=result.case, time=str(result.seconds or 0))
            if result.failures:
                SubElement(case, "failure", message=result.failures[0]).text = "\n".join(result.failures)
            elif not result.passed:
                SubElement(case, "skipped", message="The run was interrupted.")
            if result.reply is not None:
                SubElement(case, "system-out").text = result.reply
    indent(root)
    text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], tostring(root, "unicode"))
    make_folder((path := Path(file)).parent)
    with replacing(path) as opened:
        opened.write(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')


def _totals(results: list[CaseResult]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(result.status == "failed" for result in results)),
        "errors": "0",
        "skipped": str(sum(result.status == "interrupted" for result in results)),
        "time": str(round(sum(result.seconds or 0 for result in results), 3)),
    }
