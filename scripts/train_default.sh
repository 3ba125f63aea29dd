#!/usr/bin/env bash
# Train the model that ships with clipline, from a folder of the videos that default_footage.md lists.
set -euo pipefail
here=$(dirname "$0")
model=$here/../src/clipline/ordering/default_model
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

clipline dataset build "$1" --out "$scratch/scenes.jsonl" --extra 900 --test 0 --seed 4 --no-sheet
clipline train "$scratch/scenes.jsonl" --out "$model" --overwrite
cat "$here/default_footage.md" >> "$model/README.md"
