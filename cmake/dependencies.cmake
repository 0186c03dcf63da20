# Finds what the build needs. If anything is missing, one message names all of it.
set(missing "")

# Each need comes with its package in Debian and in Fedora.
macro(note_missing what debian fedora)
  string(APPEND missing "  ${what}\n")
  list(APPEND debian_packages ${debian})
  list(APPEND fedora_packages ${fedora})
endmacro()

macro(need_module module debian fedora)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${module}_FOUND)
    note_missing("${module}, with its ${module}.pc" ${debian} ${fedora})
  endif()
endmacro()

# Any further arguments are folders below include/ that may hold the header.
macro(need_header library header debian fedora)
  find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  if(${library}_INCLUDE_DIR)
    include_directories(SYSTEM ${${library}_INCLUDE_DIR})
  else()
    note_missing("${library}, with its ${header}" ${debian} ${fedora})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  note_missing("pkg-config, without which the .pc files below cannot be looked for" pkgconf pkgconf-pkg-config)
endif()
need_module(libelf libelf-dev elfutils-libelf-devel)
need_module(libzstd libzstd-dev libzstd-devel)
need_module(libdeflate libdeflate-dev libdeflate-devel)
need_module(liblzma liblzma-dev xz-devel)
need_module(ncursesw libncurses-dev ncurses-devel)

find_library(IBERTY iberty)
if(IBERTY)
  need_header(libiberty demangle.h libiberty-dev binutils-devel libiberty)
else()
  note_missing("libiberty, with its libiberty.a" libiberty-dev binutils-devel)
endif()

# These are loaded on demand, so the build needs only their headers.
need_header(libarchive archive.h libarchive-dev libarchive-devel)
need_header(libdebuginfod elfutils/debuginfod.h libdebuginfod-dev elfutils-debuginfod-client-devel)
need_header(libdw elfutils/libdwfl.h libdw-dev elfutils-devel)
need_header(libpfm4 perfmon/pfmlib_perf_event.h libpfm4-dev libpfm-devel)

if(PERFSYM_TESTS)
  need_module(cmocka libcmocka-dev libcmocka-devel)
  find_program(PYTEST NAMES pytest-3 pytest)
  if(NOT PYTEST)
    note_missing(pytest python3-pytest python3-pytest)
  endif()
endif()

if(missing)
  list(JOIN debian_packages " " debian_packages)
  list(JOIN fedora_packages " " fedora_packages)
  message(FATAL_ERROR "The build needs these, which were not found:\n${missing}"
    "Install them, and run make again:\n"
    "  Debian, Ubuntu:  sudo apt-get install ${debian_packages}\n"
    "  Fedora:          sudo dnf install ${fedora_packages}\n"
    "If they are in an unusual place, name it in the variable CMAKE_PREFIX_PATH.")
endif()

pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET libelf libzstd libdeflate liblzma)
