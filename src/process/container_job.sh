#!/bin/sh
# Runs jobs in a container, one after another, for a local or a remote engine.
#
# A job arrives on standard input: a line with its folder, its size and its closing words, then a
# tar. The tar's file `command` calls `run`. Its results leave on standard output: a tar, then the
# closing words. Any trouble of this script's own ends it.

# Each job's command names it, and may have a PATH of its own.
# shellcheck disable=SC2034
timeout=$(command -v timeout) || { echo "the image has no timeout" >&2 && exit 1; }

supervise() {
    # shellcheck disable=SC3045 # dash, bash and busybox all have these limits.
    (
        ulimit -c 0
        if [ -n "$memory" ] && ! { ulimit -S -s "$stack" && ulimit -S -v "$memory"; }; then : >"$job/short"; fi
        if [ "$one_stream" = true ]; then exec 1>&2; fi
        exec env -- "$@"
    ) </dev/null &
    wait $! 2>/dev/null
    echo $? >"$job/status"
    # The pages that the job touched: the nearest that a shell comes to its peak memory.
    read -r _ _ _ _ _ _ _ _ _ _ faults _ </proc/self/stat && echo "$faults" >"$job/faults"
    # timeout leads a process group.
    kill -9 "-$!" 2>/dev/null
    while [ "$may_stray" = true ]; do
        strays=$(grep -lsF "CUREGRESS_JOB=$mark" /proc/[0-9]*/environ | cut -d/ -f3)
        # shellcheck disable=SC2086 # A list of numbers.
        kill -9 $strays 2>/dev/null || break
    done
}

# Measures the disk, and says whether it has enough room.
has_room() {
    free=$(($(stat -f -c '%a * %S' "$job") + 0))
    [ "$free" -ge "$least_free" ]
}

run() {
    cwd=$1 memory=$2 stack=$3 one_stream=$4 may_stray=$5 mark=$6
    longest_stdout=$7 longest_stderr=$8 outputs=$9
    shift 9
    least_free=$1 plenty=$2
    shift 2

    # Watching costs processes, so it is for a disk that was nearly full after the last job.
    [ -n "$free" ] || has_room
    watcher=
    if [ "$free" -lt "$plenty" ]; then
        while has_room; do sleep 0.02; done >/dev/null 2>&1 &
        watcher=$!
    fi

    cd "$cwd" || exit 1
    { supervise "$@" 2>&3 3>&- | tail -c "$longest_stdout" >"$job/stdout"; } 3>&1 |
        tail -c "$longest_stderr" >"$job/stderr"

    cd "$job" || exit 1
    # A watcher that ended by itself saw the disk full.
    if [ -n "$watcher" ] && { kill "$watcher"; wait "$watcher"; } 2>/dev/null; then
        free=0
    elif has_room; then
        true >room
    fi
    # shellcheck disable=SC2086 # The outputs are patterns.
    tar -c --ignore-failed-read status room faults short stdout stderr $outputs 2>/dev/null
}

free=
while read -r job size closing; do
    mkdir -p "$job/work" && head -c "$size" | tar -x -C "$job" || exit 1
    # shellcheck source=/dev/null
    . "$job/command"
    cd / && rm -rf "$job"
    echo "$closing"
done
