# What `cmake --install` installs, and the Debian package of it. master/python adds the Python package.
include(CMakePackageConfigHelpers)

install(TARGETS sigmaq sigmaq-taskserver sigmaq-slave sigmaq-tunnel)
install(TARGETS sigmaq_library EXPORT sigmaq FILE_SET HEADERS INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sigmaq)
install(EXPORT sigmaq NAMESPACE sigmaq:: FILE sigmaqConfig.cmake DESTINATION ${config_dir})
write_basic_package_version_file(sigmaqConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sigmaqConfigVersion.cmake DESTINATION ${config_dir})

set(root ${PROJECT_SOURCE_DIR})
install(FILES ${root}/README.md ${root}/CHANGELOG.md ${root}/LICENSE TYPE DOC)
install(DIRECTORY ${root}/docs TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES ${root}/scripts/molecules/nh3_631g.fcidump.gz DESTINATION ${CMAKE_INSTALL_DATADIR}/sigmaq)

# Python looks for the tool's parts beside the file that the link leads to.
install(PROGRAMS ${root}/scripts/submit DESTINATION ${CMAKE_INSTALL_DATADIR}/sigmaq)
install(DIRECTORY ${root}/scripts/submission DESTINATION ${CMAKE_INSTALL_DATADIR}/sigmaq PATTERN __pycache__ EXCLUDE)
file(RELATIVE_PATH submit ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sigmaq/submit)
file(CREATE_LINK ${submit} ${CMAKE_CURRENT_BINARY_DIR}/sigmaq-submit SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sigmaq-submit TYPE BIN)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${root}/scripts/submit ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sigmaq-submit SYMBOLIC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The sigmaq project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "lowest states of configuration-interaction Hamiltonians")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A solver for full and selected CI on one machine or on several clusters,\nwith its C++ library and Python package.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers)
# dpkg-shlibdeps sees neither OpenBLAS and libtrexio, which are loaded at run time, nor what Open MPI starts.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0, libtrexio0, openmpi-bin")
if(SIGMAQ_PYTHONS)
  list(GET SIGMAQ_PYTHONS 0 python)
  ask_python(${python} versions
    "import sys; v = sys.version_info; print(f'python3 (>= {v[0]}.{v[1]}), python3 (<< {v[0]}.{v[1] + 1})')")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${versions}, python3-numpy")
endif()
include(CPack)
