find_path(SIGMAQ_MSGPACK_HEADERS msgpack.hpp REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET GLOBAL libzmq)
sigmaq_room(protocol
  SOURCES codec.cpp job_file.cpp unit_set.cpp
  USES sigmaq_support
  PRIVATELY_USES nlohmann_json::nlohmann_json PkgConfig::zmq)
target_include_directories(sigmaq_protocol SYSTEM PRIVATE ${SIGMAQ_MSGPACK_HEADERS})
