# cmake -DINPUT=file -DNAME=symbol -DOUTPUT=file.c -P embed.cmake: a file as a C string.
file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
file(WRITE "${OUTPUT}" "extern const char ${NAME}[];\nconst char ${NAME}[] = {${bytes}0};\n")
