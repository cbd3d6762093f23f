set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
sigmaq_room(slave
  SOURCES forwarder.cpp group_client.cpp group_worker.cpp pulses.cpp ranks.cpp slave.cpp
  USES sigmaq_jobs sigmaq_net
  PRIVATELY_USES MPI::MPI_CXX)
# The tests' toy slave has the same command line.
add_library(sigmaq_slave_command OBJECT command.cpp default_binding.cpp)
target_link_libraries(sigmaq_slave_command PUBLIC sigmaq_cli sigmaq_slave)
add_executable(sigmaq-slave main.cpp)
target_link_libraries(sigmaq-slave PRIVATE sigmaq_slave_command sigmaq_short_spins)
