# A package is built for each MPI, with CUDA and without.
mpi:
  - openmpi
  - mpich
cuda_compiler_version:
  - None
  - "13.0"

cuda_compiler: cuda-nvcc
c_compiler: gcc
cxx_compiler: gxx
c_compiler_version: "14"
cxx_compiler_version: "14"
c_stdlib: sysroot
c_stdlib_version: "2.28"
