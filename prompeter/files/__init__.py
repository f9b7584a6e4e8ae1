"""Our template files and folders: YAML, front matter, lint and export."""
