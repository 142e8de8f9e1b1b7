
task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

# The time limit may have come from `sbatch` or from the partition. Slurm may send its warning a minute early.
read -r start end < <(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$task" --format '%S %e')
if [[ $start =~ ^[0-9]+$ && $end =~ ^[0-9]+$ ]] && ((end - start <= warning + 60)); then
    echo "error: the time limit of $((end - start)) s leaves no time before the warning; raise --time, or lower slurm.warning_seconds" >&2
    exit 2
fi

# What has no checkpoint, such as an eigensolver, starts again each time, and may never fit in the time limit.
requeue() {
    if ((${SLURM_RESTART_COUNT:-0} < most_requeues)); then
        scontrol requeue "$task"
    else
        echo "error: giving up after $most_requeues requeues; submit the script again to carry on, or raise --time" >&2
    fi
}

# Slurm sends USR1 shortly before the time limit, and TERM on a cancel or a requeue. Either leaves checkpoints.
# An eigensolver cannot stop, so the requeue waits only so long.
trap 'kill -TERM "$share"; { sleep $((warning / 2)) >/dev/null 2>&1 && requeue; } & timer=$!' USR1
trap 'kill -TERM "$share"' TERM
"${sweep[@]}" --threads "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$tasks" &
share=$!

# A trap ends `wait` early.
while kill -0 "$share" 2>/dev/null; do wait "$share"; done
wait "$share"
status=$?

if [ -n "${timer:-}" ]; then kill "$timer" 2>/dev/null; fi
if [ "$status" -gt 128 ]; then
    if [ -n "${timer:-}" ]; then requeue; fi
    exit "$status"
fi

# The last task to get here completes the tables.
"${sweep[@]}" --merge || exit
exit "$status"
