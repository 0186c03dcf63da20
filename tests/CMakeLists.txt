pkg_check_modules(TEST_LIBS REQUIRED IMPORTED_TARGET cmocka libdw)

function(add_test_program path)
  get_filename_component(name ${path} NAME_WE)
  add_executable(${name} ${path} ${ARGN})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE psym_tui PkgConfig::TEST_LIBS)
  set(name ${name} PARENT_SCOPE)
endfunction()

# unit/test_*.c: cmocka programs. They can run anywhere, so none may skip a test.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(path ${units})
  add_test_program(${path})
  target_compile_definitions(${name} PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  add_test(NAME unit/${name} COMMAND ${name})
  set_tests_properties(unit/${name} PROPERTIES FAIL_REGULAR_EXPRESSION " SKIPPED ")
endforeach()
target_link_libraries(test_api PRIVATE perfsym_shared)
target_compile_definitions(test_api PRIVATE DEMO="${PROJECT_SOURCE_DIR}/demo/demo.tar.zst")

# The examples, one with each library.
add_executable(resolve ../examples/resolve.c)
target_link_libraries(resolve PRIVATE perfsym_static)
add_executable(stacks ../examples/stacks.c)
target_link_libraries(stacks PRIVATE perfsym_shared)

# tools/*.c: programs that the tests in cli/ run.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(path ${tools})
  add_test_program(${path})
endforeach()

# fuzz/fuzz_NAME.c: libFuzzer targets. Each is also a test that replays fuzz/corpus/NAME.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(path ${fuzzers})
  if(PERFSYM_SANITIZE MATCHES "fuzzer")
    add_test_program(${path})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_test_program(${path} fuzz/replay.c)
    string(REPLACE "fuzz_" "" corpus ${name})
    add_test(NAME fuzz/${corpus} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus/${corpus})
  endif()
endforeach()

# cli/test_*.py: the command, as its users run it.
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(path ${scripts})
  get_filename_component(name ${path} NAME_WE)
  add_test(NAME cli/${name} COMMAND ${PYTEST} -q ${path})
  set_tests_properties(cli/${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "PERFSYM_BUILD=${PROJECT_BINARY_DIR};PERFSYM_SANITIZE=${PERFSYM_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
endforeach()

# The tests that run several threads, for ThreadSanitizer.
get_directory_property(threaded TESTS)
set(subjects "annotate.*" api archive base browser capture changing_files containers dump dwarf_info endless_input export
             "jit.*" kcore_copy "kernel.*" off_cpu processes "reader.*" "record.*" report script top
             "unwind.*" filter_names working_ahead)
list(JOIN subjects "|" subjects)
list(FILTER threaded INCLUDE REGEX "/test_(${subjects})$")
set_tests_properties(${threaded} PROPERTIES LABELS threads)
