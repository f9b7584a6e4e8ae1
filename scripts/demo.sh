#!/bin/sh
# The main job on a scratch registry: import, find by keyword, render a pinned version.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PROMPETER_DB="$scratch/demo.db"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show prompeter import prompts
show prompeter list --keyword rag
show prompeter log rag/answer
show prompeter render rag/answer@1 --inputs prompts/rag/answer.inputs.json
echo
