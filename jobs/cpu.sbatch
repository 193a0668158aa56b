#!/bin/bash
# No GPUs:  sbatch [--nodes=N] cpu.sbatch COMMAND in.h5 -o out.h5 [OPTION...]
# Two minutes before the time limit the job stops with 75. Submit it again to continue.
#
#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=gsyrk
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --mem=0
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120

mpi=${SLURM_MPI_TYPE:-$(gsyrk --mpi-type)}
srun --mpi="$mpi" --cpus-per-task="$SLURM_CPUS_PER_TASK" gsyrk "$1" --device cpu "${@:2}"
