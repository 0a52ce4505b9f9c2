pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
# The distribution's Python is the one that has its pyzmq and protobuf packages.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(PROTOC protoc REQUIRED)
set(SKIPPED 77)

add_library(executor STATIC executor/executor.c)
add_library(rig STATIC unit/rig.c)
target_link_libraries(executor PUBLIC core)
target_link_libraries(rig PUBLIC core PkgConfig::cmocka)

# The names of the files that match a pattern, without folder, prefix and ending.
function(names_of result pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  list(TRANSFORM files REPLACE ".*/(test_)?([^.]*)\\..*" "\\2")
  set(${result} ${files} PARENT_SCOPE)
endfunction()

names_of(units unit/*.c)
list(REMOVE_ITEM units rig work)
foreach(name IN LISTS units)
  add_executable(test_${name} unit/${name}.c)
  target_link_libraries(test_${name} PRIVATE rig)
  add_test(NAME unit.${name} COMMAND test_${name})
endforeach()

target_link_options(test_client PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=strdup,--wrap=zmq_msg_init_size,--wrap=zmq_msg_init_data)

# The vocabulary, for each instruction set that this CPU has and for many threads.
set(many_threads_flags -DMANY_THREADS)
set(baseline_needs sse2)
set(many_threads_needs sse2)
set(avx2_needs avx2)
set(avx512_needs avx512vl)
foreach(side IN LISTS isas ITEMS many_threads)
  add_executable(test_work_${side} unit/work.c)
  target_compile_options(test_work_${side} PRIVATE ${${side}_flags})
  target_link_libraries(test_work_${side} PRIVATE executor PkgConfig::cmocka)
  add_test(NAME unit.work.${side}
    COMMAND sh -c "grep -qw ${${side}_needs} /proc/cpuinfo || exit ${SKIPPED}; $<TARGET_FILE:test_work_${side}>")
endforeach()

# Each fuzz target gets a seeded pass. In a build with the sanitizer fuzzer-no-link it also gets libFuzzer.
names_of(targets fuzz/*.c)
list(REMOVE_ITEM targets driver)
foreach(name IN LISTS targets)
  add_executable(mutate_${name} fuzz/${name}.c fuzz/driver.c)
  target_link_libraries(mutate_${name} PRIVATE core)
  add_test(NAME fuzz.${name} COMMAND mutate_${name})
  if(PIXSEED_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} fuzz/${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE core -fsanitize=fuzzer)
  endif()
endforeach()

# pixseed with fault injection: on the executor, and on the real GPU back end.
set(wraps -Wl,--wrap=cpu_open,--wrap=device_upload,--wrap=device_launch)
add_executable(pixseed-emulated ../cli/main.c ../gpu/gpu.c executor/device.c faults.c)
target_link_libraries(pixseed-emulated PRIVATE executor ${wraps})
if(PIXSEED_CUDA AND CMAKE_CUDA_COMPILER)
  add_executable(pixseed-faulty ../cli/main.c faults.c)
  target_link_libraries(pixseed-faulty PRIVATE gpu core ${wraps})
  add_test(NAME gpu.check COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gpu/check --programs ${PROJECT_BINARY_DIR})
  add_test(NAME gpu.resources COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/gpu/resources.py ${PROJECT_BINARY_DIR})
endif()

add_custom_command(OUTPUT pixseed_pb2.py
  COMMAND ${PROTOC} --python_out=. -I${PROJECT_SOURCE_DIR}/proto pixseed.proto DEPENDS ../proto/pixseed.proto)
add_custom_target(python_messages ALL DEPENDS pixseed_pb2.py)
names_of(systems system/test_*.py)
foreach(name IN LISTS systems)
  add_test(NAME system.${name} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/system/test_${name}.py)
  set_tests_properties(system.${name} PROPERTIES
    ENVIRONMENT "PIXSEED_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()

get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE ${SKIPPED} TIMEOUT 900)
