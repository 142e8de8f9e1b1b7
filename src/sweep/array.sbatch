
# Slurm sends USR1 shortly before the time limit, and TERM on a cancel or a requeue. Either leaves checkpoints.
trap 'out_of_time=1; kill -TERM "$share"' USR1
trap 'kill -TERM "$share"' TERM
"${sweep[@]}" --threads "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$tasks" &
share=$!

# A trap ends `wait` early.
while kill -0 "$share" 2>/dev/null; do wait "$share"; done
wait "$share"
status=$?

if [ "$status" -gt 128 ]; then
    if [ -n "${out_of_time:-}" ]; then
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    exit "$status"
fi

# The last task to get here completes the tables.
"${sweep[@]}" --merge || exit
exit "$status"
