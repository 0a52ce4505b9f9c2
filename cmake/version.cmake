# cmake -DVERSION=x.y.z -DOUTPUT=file.c -DSOURCES=a,b,c -P version.cmake: the build's identity.
string(REPLACE "," ";" SOURCES "${SOURCES}")
foreach(source IN LISTS SOURCES)
  file(SHA256 "${source}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING "${digest}" 0 12 digest)
file(WRITE "${OUTPUT}" "#include \"base/version.h\"\nconst char pixseed_build[] = \"${VERSION}+${digest}\";\n")
