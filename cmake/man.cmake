# cmake -DPROGRAM=pixseed -DVERSION=x.y.z -DTEMPLATE=pixseed.1.in -DOUTPUT=pixseed.1 -P man.cmake: the man page,
# from the program's --help. It writes OUTPUT.gz too.
function(help_of result)
  execute_process(COMMAND ${PROGRAM} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

help_of(overview)
string(REGEX MATCHALL "\n  [a-z]+ " names "${overview}")
foreach(name IN LISTS names)
  string(STRIP "${name}" name)
  help_of(text ${name})
  string(REPLACE "\\" "\\e" text "${text}")
  string(REGEX REPLACE "^Usage: ([^\n]*[^\n ]) *\n" ".SS \"\\1\"\n" text "${text}")
  # A flag's help starts in column 26, or there on the next line.
  string(REGEX REPLACE "\n  (--[a-z-]+) ?([^ \n]*)[ \n]+" "\n.TP\n\\\\fB\\1\\\\fR \\\\fI\\2\\\\fR\n\\\\&" text "${text}")
  string(REGEX REPLACE "\n+" "\n" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(APPEND COMMANDS "${text}")
endforeach()
file(READ ${TEMPLATE} page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
execute_process(COMMAND gzip -9nkf ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
