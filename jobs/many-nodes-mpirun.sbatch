#!/bin/bash
# Many nodes with four GPUs each, started by Open MPI, for a Slurm that has no PMIx:
#   sbatch [--nodes=N] many-nodes-mpirun.sbatch COMMAND in.h5 -o out.h5 [OPTION...]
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
#SBATCH --signal=B:USR1@120

# Where hwloc loads an OpenCL driver that is built on LLVM, that takes SIGUSR1 away from mpirun.
export HWLOC_COMPONENTS=${HWLOC_COMPONENTS:+$HWLOC_COMPONENTS,}-opencl

# Slurm cannot reach mpirun's ranks, so it signals this shell, and mpirun passes the signal on.
# Bash runs a trap only between commands or in wait, hence the &.
mpirun --bind-to none gsyrk "$1" --device cuda "${@:2}" &
trap 'kill -USR1 $!; wait $!; exit $?' USR1
wait $!
