add_subdirectory(davidson)
add_subdirectory(remote)
add_subdirectory(solver)
add_subdirectory(command)
