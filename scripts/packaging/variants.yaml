c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]  # RHEL 8
mpi: [openmpi]              # or mpich
python: ["3.13"]
