sigmaq_room(tunnel
  SOURCES relay.cpp tunnel.cpp
  USES sigmaq_net)
add_executable(sigmaq-tunnel main.cpp)
target_link_libraries(sigmaq-tunnel PRIVATE sigmaq_cli sigmaq_tunnel)
