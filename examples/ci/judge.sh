#!/bin/sh
# A CI job: fails if this branch changes the program's results (status 1) or slows it down (status 3).
# Run it in the project's folder, in a checkout with its history. BASE is the branch to be merged into.
set -eu
start=$(git merge-base "${BASE:-origin/main}" HEAD)
hotloop judge --against "$start" --budget 10m --fail-if-slower --json > judgement.json
