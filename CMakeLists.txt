cmake_minimum_required(VERSION 3.20)
project(pixseed VERSION 0.1.0 DESCRIPTION "Pixel reconstruction as a service for trigger farms" LANGUAGES C)
include(GNUInstallDirs)

option(PIXSEED_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(PIXSEED_TESTS "Build the tests" OFF)
option(PIXSEED_WERROR "Treat warnings as errors" OFF)
set(PIXSEED_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "pixseed runs on x86-64 only")
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Results are the same everywhere only if no compiler fuses a multiplication with an addition. The other two
# flags change no value; they let square roots and selections be vectorised.
set(c_flags -ffp-contract=off -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND c_flags -Wno-bitwise-instead-of-logical)
endif()
if(PIXSEED_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(PIXSEED_SANITIZE)
  list(APPEND c_flags -fsanitize=${PIXSEED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${PIXSEED_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/proto)
include_directories(${PROJECT_SOURCE_DIR} SYSTEM ${generated})

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
  libzmq libprotobuf-c libuv libmicrohttpd inih jansson zlib libsystemd)
find_library(CSV_LIBRARY csv REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

add_custom_command(OUTPUT ${generated}/proto/pixseed.pb-c.c ${generated}/proto/pixseed.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} -I${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/proto/pixseed.proto
  DEPENDS proto/pixseed.proto)
# Each of these files becomes a string: detector/cms.ini is cms_ini.
file(GLOB embedded_files CONFIGURE_DEPENDS detector/*.ini service/dashboard/*)
foreach(file IN LISTS embedded_files)
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_command(OUTPUT ${generated}/${name}.c
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DNAME=${name} -DOUTPUT=${generated}/${name}.c
      -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${file} cmake/embed.cmake)
  list(APPEND embedded_sources ${generated}/${name}.c)
endforeach()
file(GLOB product_files CONFIGURE_DEPENDS
  base/* bench/*.[ch] cli/* client/*.[ch] cpu_fallback/* detector/* gpu/* proto/* reco/* service/*.[ch] sim/*)
list(JOIN product_files "," product_list)
add_custom_command(OUTPUT ${generated}/version.c
  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${generated}/version.c -DSOURCES=${product_list}
    -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake
  DEPENDS ${product_files} cmake/version.cmake)

# reco, once for each instruction set
set(isas baseline avx2 avx512)
set(baseline_flags -march=x86-64)
set(avx2_flags -march=x86-64-v3)
set(avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)
foreach(isa IN LISTS isas)
  add_library(stages_${isa} OBJECT cpu_fallback/stages.c)
  # A stage shares nothing with other threads, so ThreadSanitizer would only slow it.
  target_compile_options(stages_${isa} PRIVATE ${${isa}_flags} -Wdouble-promotion -fno-sanitize=thread)
  target_compile_definitions(stages_${isa} PRIVATE CPU_STAGES=cpu_stages_${isa})
  list(APPEND stage_objects $<TARGET_OBJECTS:stages_${isa}>)
endforeach()

include(cmake/library.cmake)

# Everything but main() and the GPU back end, of which the tests have a variant.
file(GLOB core_sources CONFIGURE_DEPENDS base/*.c bench/*.c cli/*.c detector/*.c proto/*.c service/*.c sim/*.c)
list(REMOVE_ITEM core_sources ${client_sources} ${PROJECT_SOURCE_DIR}/cli/main.c)
add_library(core STATIC ${core_sources} cpu_fallback/cpu.c ${stage_objects} ${embedded_sources} ${generated}/version.c)
target_link_libraries(core PUBLIC client PkgConfig::libraries ${CSV_LIBRARY} Threads::Threads m)

if(PIXSEED_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(PIXSEED_CUDA AND CMAKE_CUDA_COMPILER)
  # T4, A100 and A10, L4, H100; later cards compile the last one's PTX.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;89-real;90" CACHE STRING "")
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  add_library(gpu OBJECT gpu/gpu.c gpu/device.cu)
  set(cuda_flags -fmad=false -Xcompiler=-ffp-contract=off,-Wall,-Wextra)
  if(PIXSEED_WERROR)
    list(APPEND cuda_flags -Werror=all-warnings)
  endif()
  target_compile_options(gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
else()
  message(STATUS "Building without the CUDA back end")
  add_library(gpu OBJECT gpu/gpu_absent.c)
endif()

add_executable(pixseed cli/main.c)
target_link_libraries(pixseed PRIVATE gpu core)

include(cmake/python.cmake)
include(cmake/package.cmake)

if(PIXSEED_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
