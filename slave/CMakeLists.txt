set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
sigmaq_room(slave
  SOURCES command.cpp forwarder.cpp group_client.cpp group_worker.cpp ranks.cpp slave.cpp
  USES sigmaq_net
  PRIVATELY_USES MPI::MPI_CXX)
add_executable(sigmaq-slave main.cpp)
target_link_libraries(sigmaq-slave PRIVATE sigmaq_slave sigmaq_jobs sigmaq_short_spins)
