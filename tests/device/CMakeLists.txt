sigmaq_test(device SOURCES access_test.cpp algebra_test.cpp products_test.cpp USES sigmaq_device)
add_dependencies(device_test sigmaq-emulated)
