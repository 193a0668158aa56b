#!/bin/bash
# Goes back into the queue at each time limit, until the output is finished:
#   sbatch [--nodes=N] requeue.sbatch COMMAND in.h5 -o out.h5 [OPTION...]
#
#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=gsyrk
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --mem=0
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# A time limit too short to finish any block would otherwise spend the account for ever.
max_requeues=${MAX_REQUEUES:-100}

# Slurm's warning reaches only this shell, and scancel --signal=USR1 only the ranks. So the shell
# knows whether time ran out, or somebody stopped the job.
out_of_time=false
[[ $* != *--time-limit* ]] || out_of_time=true
trap 'out_of_time=true; scancel --signal=USR1 "$SLURM_JOB_ID"' USR1

mpi=${SLURM_MPI_TYPE:-$(gsyrk --mpi-type)}
srun --mpi="$mpi" --cpus-per-task="$SLURM_CPUS_PER_TASK" gsyrk "$1" --device cuda "${@:2}" &
# Bash runs a trap only between commands or in wait, and the trap ends that wait.
while kill -0 $! 2>/dev/null; do wait $!; done
wait $!
status=$?

if ((status != 75)) || ! $out_of_time; then
  exit $status
elif ((${SLURM_RESTART_COUNT:-0} < max_requeues)); then
  scontrol requeue "$SLURM_JOB_ID"
else
  echo "Not finished after $max_requeues requeues. Submit it again to continue." >&2
fi
exit $status
