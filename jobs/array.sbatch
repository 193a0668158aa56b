#!/bin/bash
# Eight independent tasks with a GPU each, which write FOLDER/part-N-of-8.h5:
#   sbatch array.sbatch FOLDER gram|solve|eigh|gemm|recommend in.h5 [OPTION...]
# For 100 tasks, PARTS=100 sbatch --array=0-99 ...; to continue task 3 alone, sbatch --array=3 ...
#
#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=gsyrk
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120

set -eu -o pipefail
# Not the size of the array, which changes when only some tasks are submitted again.
parts=${PARTS:-8}
part=$SLURM_ARRAY_TASK_ID
if ((part >= parts)); then
  echo "There is no part $part of $parts. Set PARTS to the size of the whole array." >&2
  exit 2
fi

mkdir -p -- "$1"
printf -v output '%s/part-%0*d-of-%d.h5' "$1" ${#parts} "$part" "$parts"
mpi=${SLURM_MPI_TYPE:-$(gsyrk --mpi-type)}
job=(srun --mpi="$mpi" --cpus-per-task="$SLURM_CPUS_PER_TASK"
  gsyrk "$2" --device cuda "${@:3}" -o "$output")

batches=$("${job[@]}" --dry-run --json --quiet | grep -oP '^\{"batches": \K\d+')
"${job[@]}" --batches $((batches * part / parts)):$((batches * (part + 1) / parts))
