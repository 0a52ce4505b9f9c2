# What is installed, and the .deb and tarball of it. Nothing installed names its prefix, so a tree can be moved.
set(shared ${CMAKE_INSTALL_DATADIR}/pixseed)
set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/pixseed)

install(TARGETS pixseed)
install(TARGETS libpixseed EXPORT pixseed)
install(EXPORT pixseed NAMESPACE pixseed:: FILE pixseed-config.cmake DESTINATION ${cmake_files})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(pixseed-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pixseed-config-version.cmake DESTINATION ${cmake_files})
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(deploy/pixseed.pc.in pixseed.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pixseed.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${python_sources} ${python_package}/schema.desc DESTINATION lib/python3/dist-packages/pixseed)

install(PROGRAMS systemd/pixseed-instance TYPE BIN)
install(FILES systemd/pixseed.service DESTINATION lib/systemd/system)
install(FILES systemd/pixseed.service DESTINATION lib/systemd/system RENAME pixseed@.service)
install(DIRECTORY systemd/pixseed@.service.d DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME pixseed.conf)

# Only the .deb puts the settings in /etc, where dpkg guards the operator's changes.
install(FILES deploy/pixseed.ini deploy/daemonset.yaml proto/pixseed.proto DESTINATION ${shared})
install(DIRECTORY deploy/monitoring DESTINATION ${shared})
install(DIRECTORY client/examples DESTINATION ${shared})
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# A sanitized program may not be able to run at this point.
if(NOT PIXSEED_SANITIZE)
  add_custom_command(OUTPUT pixseed.1.gz BYPRODUCTS pixseed.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:pixseed> -DVERSION=${PROJECT_VERSION} -DOUTPUT=pixseed.1
      -DTEMPLATE=${PROJECT_SOURCE_DIR}/deploy/pixseed.1.in -P ${PROJECT_SOURCE_DIR}/cmake/man.cmake
    DEPENDS pixseed cmake/man.cmake deploy/pixseed.1.in)
  add_custom_target(man ALL DEPENDS pixseed.1.gz)
  install(FILES ${PROJECT_BINARY_DIR}/pixseed.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pixseed project")
set(CPACK_PACKAGE_FILE_NAME pixseed-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian.cmake)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A daemon that turns raw pixel data into hits, tracks and vertices, with its\n\
tools, systemd units, and clients for C and Python.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-numpy, python3-protobuf, python3-zmq")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA deploy/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
