find_package(ZLIB REQUIRED)
sigmaq_test(formats
  SOURCES fcidump_dialect_test.cpp fcidump_refusal_test.cpp lists_test.cpp output_test.cpp trexio_test.cpp
  USES sigmaq_formats sigmaq_trexio ZLIB::ZLIB)

# Once more with the libtrexio of `scripts/install trexio`.
set(newest ${PROJECT_SOURCE_DIR}/build-trexio/lib/libtrexio.so)
add_test(NAME formats_with_newest_trexio
  COMMAND sh -c [[test -e "$SIGMAQ_TREXIO_LIBRARY" || exit 77; exec "$0" --gtest_filter='*Trexio*:Output.*']]
          $<TARGET_FILE:formats_test>)
set_tests_properties(formats_with_newest_trexio PROPERTIES
  ENVIRONMENT SIGMAQ_TREXIO_LIBRARY=${newest} SKIP_RETURN_CODE 77 TIMEOUT 600)
