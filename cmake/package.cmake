# The Debian packages of `make package`: the command, the shared library, and what builds against it.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The perfsym maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fast, exact profiler for Linux")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps cannot see what is loaded on demand. Debian 13 added t64 to some names.
# package-llvm.cmake adds LLVM when the packages are made.
set(libarchive "libarchive13t64 | libarchive13")
set(libdebuginfod "libdebuginfod1t64 | libdebuginfod1")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package-llvm.cmake)

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME perfsym)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "perfsym records programs with whole stacks, and reads a perf.data from any
machine. It takes perf's flags. This package holds the command.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS ${libarchive})
set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS "${libdebuginfod}, libdw1t64 | libdw1, libpfm4")
set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS linux-perf)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libperfsym${SOVERSION})
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "libperfsym names the addresses of recordings, ELF files, kernels and
processes. This package holds the shared library.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS ${libarchive})
set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS ${libdebuginfod})

set(CPACK_DEBIAN_HEADERS_PACKAGE_NAME libperfsym-dev)
set(CPACK_DEBIAN_HEADERS_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_HEADERS_DESCRIPTION "libperfsym names the addresses of recordings, ELF files, kernels and
processes. This package holds its header, the static library and examples.")
set(CPACK_DEBIAN_HEADERS_PACKAGE_DEPENDS
  "libperfsym${SOVERSION} (= ${PROJECT_VERSION}), libc6-dev, libdeflate-dev, libelf-dev, liblzma-dev, libzstd-dev")

# The package perfsym 0.1.0 held the files of all three.
foreach(component LIBRARY HEADERS)
  set(CPACK_DEBIAN_${component}_PACKAGE_BREAKS "perfsym (<< 0.2.0)")
  set(CPACK_DEBIAN_${component}_PACKAGE_REPLACES "perfsym (<< 0.2.0)")
endforeach()

include(CPack)
