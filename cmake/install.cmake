# What `make install` and `make package` ship.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(templates ${PROJECT_SOURCE_DIR}/packaging)
set(described ${PROJECT_BINARY_DIR}/described)
add_executable(describe packaging/describe.c)
target_link_libraries(describe PRIVATE psym_cli)
add_custom_command(
  OUTPUT ${described}/_perfsym
  COMMAND ${CMAKE_COMMAND} -E make_directory ${described}/man1
  COMMAND describe ${templates} ${described}
  DEPENDS describe ${templates}/perfsym.1.in ${templates}/perfsym.bash.in ${templates}/_perfsym.in)
add_custom_target(manual ALL DEPENDS ${described}/_perfsym)

# Both files find the rest from their own place, so an installed tree can be moved.
file(RELATIVE_PATH PKGCONFIG_TO_PREFIX ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(JOIN STATIC_LIBRARIES " -l" STATIC_LINK_FLAGS)
string(PREPEND STATIC_LINK_FLAGS "-l")
configure_file(packaging/perfsym.pc.in perfsym.pc @ONLY)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perfsym)
configure_package_config_file(packaging/perfsym-config.cmake.in perfsym-config.cmake
  INSTALL_DESTINATION ${cmake_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(perfsym-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS perfsym perfsym_shared perfsym_static)
install(FILES include/perfsym.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/perfsym.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/perfsym-config.cmake ${PROJECT_BINARY_DIR}/perfsym-config-version.cmake
        DESTINATION ${cmake_dir})
install(DIRECTORY ${described}/man1 TYPE MAN)
install(FILES packaging/libperfsym.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES ${described}/perfsym.bash RENAME perfsym
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in one folder under /usr, and in another everywhere else.
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  install(FILES ${described}/_perfsym DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
else()
  install(FILES ${described}/_perfsym DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The perfsym maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fast, exact analysis of Linux perf recordings")
set(CPACK_PACKAGE_DESCRIPTION "perfsym reads a perf.data from any machine and says what code each address\nwas. The package holds the command, the library and its header.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# These are loaded on demand, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libllvm19 | libllvm14, libdebuginfod1, libdw1, libpfm4")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf")
include(CPack)
