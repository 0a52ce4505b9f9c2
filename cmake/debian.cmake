# CPack runs this on the staged files. It adds what a .deb has and a tarball has not.
if(CPACK_GENERATOR STREQUAL DEB)
  file(COPY ${CPACK_TEMPORARY_DIRECTORY}/usr/share/pixseed/pixseed.ini
    DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/etc/pixseed)
endif()
