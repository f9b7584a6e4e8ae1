"""`python -m benchmarks [rendering] [requests] [registries] [scale] [features] [serving] [page]`; by default all."""

import sys
from compileall import compile_dir
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import features
from benchmarks.page import page
from benchmarks.peers import ROOT, registries, rendering, requests
from benchmarks.scale import scale
from benchmarks.serving import serving
from tests.servers import Postgres


def main(chosen: list[str]) -> None:
    compile_dir(ROOT / "prompeter", quiet=1)  # An installed package has its bytecode, as the peers do.
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "rendering" in chosen:
            rendering(scratch)
        if "requests" in chosen:
            requests(scratch)
        files = (f"sqlite:///{scratch}/{number}.db" for number in count())
        for part in (registries, scale):
            if part.__name__ in chosen:
                part(scratch, "SQLite", files.__next__, lambda: None)
                with Postgres(durable=True) as server:
                    part(scratch, "PostgreSQL", server.new_database, server.analyse)
        if "features" in chosen:
            features(scratch)
        if "serving" in chosen:
            serving(scratch)
        if "page" in chosen:
            page(scratch)


main(sys.argv[1:] or ["rendering", "requests", "registries", "scale", "features", "serving", "page"])
