# The Python client, ready to import from python/ in the build folder. pip builds the same through its setup.py.
set(python_package ${PROJECT_BINARY_DIR}/python/pixseed)
file(GLOB python_sources CONFIGURE_DEPENDS client/python/pixseed/*.py client/python/pixseed/py.typed)
file(MAKE_DIRECTORY ${python_package})
add_custom_command(OUTPUT ${python_package}/schema.desc
  COMMAND ${CMAKE_COMMAND} -E copy ${python_sources} ${python_package}
  COMMAND ${PROTOC_C} --descriptor_set_out=${python_package}/schema.desc -I${PROJECT_SOURCE_DIR}/proto pixseed.proto
  DEPENDS ${python_sources} proto/pixseed.proto)
add_custom_target(python_client ALL DEPENDS ${python_package}/schema.desc)
