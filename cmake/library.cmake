# libpixseed. Its objects are part of the program too.
file(GLOB client_sources CONFIGURE_DEPENDS client/*.c base/error.c base/settings_file.c base/system.c
  proto/outcome.c proto/publication.c)
add_library(client OBJECT ${client_sources} ${generated}/proto/pixseed.pb-c.c)
set_target_properties(client PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(client PRIVATE -ffunction-sections -fdata-sections -fno-semantic-interposition)
target_include_directories(client PRIVATE ${libraries_INCLUDE_DIRS})

# The linker drops what the exported functions do not reach, which includes all that could end the process.
pkg_check_modules(client_libraries REQUIRED IMPORTED_TARGET libzmq libprotobuf-c inih)
set(exports ${PROJECT_SOURCE_DIR}/client/libpixseed.map)
add_library(libpixseed SHARED $<TARGET_OBJECTS:client>)
target_link_libraries(libpixseed PRIVATE PkgConfig::client_libraries)
target_link_options(libpixseed PRIVATE LINKER:--version-script=${exports},--gc-sections)
target_include_directories(libpixseed INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(libpixseed PROPERTIES OUTPUT_NAME pixseed EXPORT_NAME pixseed LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER client/pixseed.h)

add_executable(example-feed client/examples/feed.c)
target_link_libraries(example-feed PRIVATE libpixseed)
