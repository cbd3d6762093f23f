find_package(cppzmq REQUIRED)
sigmaq_room(net
  SOURCES blob_store.cpp hub.cpp process.cpp session.cpp uplink.cpp wire.cpp
  USES sigmaq_protocol Threads::Threads
  PRIVATELY_USES cppzmq)
set_target_properties(sigmaq_net PROPERTIES UNITY_BUILD ON)
