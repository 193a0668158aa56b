#!/bin/bash
# Many nodes with four GPUs each, started by Slurm:
#   sbatch [--nodes=N] many-nodes-srun.sbatch COMMAND in.h5 -o out.h5 [OPTION...]
# Two minutes before the time limit the job stops with 75. Submit it again to continue.
#
#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=gsyrk
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --mem=0
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120

mpi=${SLURM_MPI_TYPE:-$(gsyrk --mpi-type)}
srun --mpi="$mpi" --cpus-per-task="$SLURM_CPUS_PER_TASK" gsyrk "$1" --device cuda "${@:2}"
