find_package(absl REQUIRED)
add_executable(grow-list heat_bath.cpp main.cpp)
target_link_libraries(grow-list PRIVATE sigmaq_formats sigmaq_chemistry absl::flat_hash_map)
