# CPack runs this on the staged files. It adds what a .deb has and a tarball has not.
if(CPACK_GENERATOR STREQUAL DEB)
  file(INSTALL ${CPACK_TEMPORARY_DIRECTORY}/usr/share/pixseed/pixseed.ini
    DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/etc/pixseed MESSAGE_NEVER)
endif()
