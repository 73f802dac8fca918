#!/bin/sh
# Runs one job in a container. Its files arrive as a tar on standard input, and its results leave
# as a tar on standard output: so a job takes one call, on a local or a remote engine.
job=$1 size=$2 cwd=$3 seconds=$4 memory=$5 stack=$6 one_stream=$7 may_stray=$8 mark=$9
shift 9
longest_stdout=$1 longest_stderr=$2 outputs=$3
shift 3

mkdir -p "$job/work" && head -c "$size" | tar -x -C "$job" && cd "$cwd" || exit 1

supervise() {
    # shellcheck disable=SC3045 # dash, bash and busybox all have these limits.
    (
        ulimit -c 0
        if [ -n "$memory" ] && ! { ulimit -S -s "$stack" && ulimit -S -v "$memory"; }; then : >"$job/short"; fi
        if [ "$one_stream" = true ]; then exec 1>&2; fi
        CUREGRESS_JOB=$mark exec timeout -s KILL "$seconds" "$@"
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

{ supervise "$@" 2>&3 3>&- | tail -c "$longest_stdout" >"$job/stdout"; } 3>&1 |
    tail -c "$longest_stderr" >"$job/stderr"

cd "$job" || exit 1
stat -f -c '%a %S' . >free
# shellcheck disable=SC2086 # The outputs are patterns.
tar -c --ignore-failed-read status free faults short stdout stderr $outputs 2>/dev/null
cd / && rm -rf "$job"
