"""schemathesis makes requests from the OpenAPI document, valid and not. None may get a 500."""

import subprocess
import sys
from pathlib import Path

from tests.helpers import PROMPTS, STRESS

# A webhook with a made-up address would be called, so that route has tests of its own.
LEFT_OUT = ("add_webhook",)


def test_no_request_gets_a_server_error_or_an_undocumented_answer(host, postgres):
    with host.serving(postgres.new_database()) as served:  # PostgreSQL refuses more values than SQLite does.
        served.direct.import_files(PROMPTS, label="production")
        served.direct.publish("faq", {"template": "Hello"})
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{served.url}/openapi.json", "--url", served.url),
            *("--header", f"Authorization: Bearer {served.token('the only admin', 'admin')}"),
            *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
            *("--phases", "examples,coverage,fuzzing" if STRESS else "examples,fuzzing"),
            *(
                "--max-examples",
                "200" if STRESS else "8",
                "--generation-deterministic",
                "--suppress-health-check",
                "all",
            ),
            *(word for name in LEFT_OUT for word in ("--exclude-operation-id", name)),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
