# in_scratch.sh FOLDER COMMAND...
# Runs a command in a new folder, with its output in FOLDER/log, and prints its exit status. At the end of
# standard input, which also comes when hotloop is killed, it ends the command and deletes the folder.
# It is a script because the keeper, which does this for builds and runs, must itself be compiled first.
set -m
scratch=$1
shift
mkdir -m 700 "$scratch" || exit
trap 'kill -KILL %1 2>/dev/null; wait; rm -rf "$scratch" || { sleep 1; rm -rf "$scratch"; }' EXIT
(
    cd "$scratch" && TMPDIR=$scratch "$@" </dev/null >log 2>&1
    echo $?
) &
exec >&-
read -r
