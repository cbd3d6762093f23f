pkg_check_modules(trexio REQUIRED IMPORTED_TARGET trexio)
find_package(ZLIB REQUIRED)
sigmaq_test(formats
  SOURCES fcidump_dialect_test.cpp fcidump_refusal_test.cpp lists_test.cpp output_test.cpp trexio_test.cpp
  USES sigmaq_formats PkgConfig::trexio ZLIB::ZLIB)
