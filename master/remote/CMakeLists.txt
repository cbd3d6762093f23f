sigmaq_room(remote
  SOURCES connection.cpp master_client.cpp remote_executor.cpp remote_holders.cpp remote_stream.cpp status_report.cpp
          steps.cpp
  USES sigmaq_jobs sigmaq_net
  PRIVATELY_USES nlohmann_json::nlohmann_json)
