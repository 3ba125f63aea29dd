#!/usr/bin/env bash
# Train the model that ships with clipline, from a folder of the videos that default_footage.md lists.
set -euo pipefail
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

clipline dataset build "$1" --out "$scratch/scenes.jsonl" --extra 400 --test 0 --validation 0.2 --seed 4 --no-sheet
clipline train "$scratch/scenes.jsonl" --out "$scratch/model" --modalities none
python "$here/keep_encoder.py" "$scratch/model"
