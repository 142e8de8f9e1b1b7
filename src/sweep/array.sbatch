
requeue() { scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; }

# Slurm sends USR1 shortly before the time limit, and TERM on a cancel or a requeue. Either leaves checkpoints.
# An eigensolver cannot stop, so the requeue waits only so long.
trap 'kill -TERM "$share"; { sleep "$patience" && requeue; } >/dev/null 2>&1 & timer=$!' USR1
trap 'kill -TERM "$share"' TERM
"${sweep[@]}" --threads "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$tasks" &
share=$!

# A trap ends `wait` early.
while kill -0 "$share" 2>/dev/null; do wait "$share"; done
wait "$share"
status=$?

if [ -n "${timer:-}" ]; then kill "$timer"; fi
if [ "$status" -gt 128 ]; then
    if [ -n "${timer:-}" ]; then requeue; fi
    exit "$status"
fi

# The last task to get here completes the tables.
"${sweep[@]}" --merge || exit
exit "$status"
