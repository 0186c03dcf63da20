cmake_minimum_required(VERSION 3.20)
project(perfsym VERSION 0.2.0 LANGUAGES C)

option(PERFSYM_TESTS "Build the tests" OFF)
option(PERFSYM_WERROR "Treat warnings as errors" OFF)
set(PERFSYM_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
  -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral -Wundef -Wvla -Wwrite-strings
  -Wno-missing-field-initializers $<$<BOOL:${PERFSYM_WERROR}>:-Werror>)
if(PERFSYM_SANITIZE)
  add_compile_options(-fsanitize=${PERFSYM_SANITIZE} -fno-sanitize-recover=all -O1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PERFSYM_SANITIZE})
  add_compile_definitions(PERFSYM_SANITIZED=1)
else()
  add_compile_definitions(PERFSYM_SANITIZED=0)
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

function(glob_sources variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

glob_sources(core_sources *)
list(FILTER core_sources EXCLUDE REGEX "/src/(api|output|tui|cli)/[^/]*(/[^/]*)?$")
add_library(psym_core STATIC ${core_sources})
target_include_directories(psym_core PUBLIC src)
target_link_libraries(psym_core PUBLIC PkgConfig::CORE_LIBS ${IBERTY} Threads::Threads
                      ${CMAKE_DL_LIBS})

glob_sources(output_sources output)
add_library(psym_output STATIC ${output_sources})
target_link_libraries(psym_output PUBLIC psym_core m)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS src/output/*.html src/output/*.css src/output/*.js)
embed_files(psym_output ${assets})

glob_sources(tui_sources tui)
add_library(psym_tui STATIC ${tui_sources})
target_link_libraries(psym_tui PUBLIC psym_output PkgConfig::ncursesw)

glob_sources(cli_sources cli)
set(commands ${cli_sources})
list(FILTER commands INCLUDE REGEX "/cmd_[^/]*$")
list(TRANSFORM commands REPLACE ".*/(cmd_.*)\\.c$" "COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${commands}\n")
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(psym_cli STATIC ${cli_sources})
target_include_directories(psym_cli PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(psym_cli PUBLIC PERFSYM_VERSION="${PROJECT_VERSION}")
target_link_libraries(psym_cli PUBLIC psym_tui)
add_executable(perfsym src/cli/main.c)
target_link_libraries(perfsym PRIVATE psym_cli)

include(cmake/library.cmake)
include(cmake/install.cmake)
include(cmake/package.cmake)
add_custom_target(shipped DEPENDS perfsym perfsym_shared perfsym_static manual)

add_executable(bench_query bench/query.c)
target_link_libraries(bench_query PRIVATE psym_core)

if(PERFSYM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
