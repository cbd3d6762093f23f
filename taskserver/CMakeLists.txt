sigmaq_room(taskserver
  SOURCES collector.cpp queue.cpp scheduler.cpp server.cpp speeds.cpp switchboard.cpp
  USES sigmaq_net)
add_executable(sigmaq-taskserver main.cpp)
target_link_libraries(sigmaq-taskserver PRIVATE sigmaq_cli sigmaq_taskserver)
