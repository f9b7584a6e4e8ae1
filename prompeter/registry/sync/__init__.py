"""The work on files, written once for every backend: import, status, export, edit and dumps."""
