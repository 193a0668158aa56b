#!/bin/bash
# Trains a recommender on GPUs, and writes each user's top list:
#   [TOP=10] [DEVICE=cuda] sbatch [--nodes=N] recommender.sbatch ratings.h5 model.h5 top.h5 [OPTION...]
# The options are those of gsyrk als. Two minutes before the time limit the job stops with 75. Submit
# it again to continue.
#
#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=gsyrk
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120

ratings=$1 model=$2 top=$3
mpi=${SLURM_MPI_TYPE:-$(gsyrk --mpi-type)}

launch() {
  srun --mpi="$mpi" --cpus-per-task="$SLURM_CPUS_PER_TASK" gsyrk "$1" --device "${DEVICE:-cuda}" "${@:2}"
}

launch als "$ratings" -o "$model" "${@:4}" &&
  launch recommend "$model" -o "$top" --top "${TOP:-10}" --exclude "$ratings"
