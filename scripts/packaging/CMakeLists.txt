# What `cmake --install` installs, and the Debian package of it. master/python adds the Python package.
include(GNUInstallDirs)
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
