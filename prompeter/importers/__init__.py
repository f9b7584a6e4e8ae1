"""Other tools' formats, one module each. `reading.IMPORTERS` lists those that are found in files."""
