# Options, the terminal, signals and exit statuses. Only programs use it, and no room does.
sigmaq_room(cli SOURCES program.cpp progress.cpp USES sigmaq_protocol Boost::program_options)
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS SIGMAQ_VERSION="${PROJECT_VERSION}")
