sigmaq_room(remote
  SOURCES commands.cpp master_client.cpp remote_executor.cpp remote_stream.cpp status_report.cpp
  USES sigmaq_net
  PRIVATELY_USES nlohmann_json::nlohmann_json)
