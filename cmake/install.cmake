# What `make install` and the packages ship.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# CMake puts the version into the templates, and leaves the commands to packaging/describe.c.
set(COMMANDS [[@COMMANDS@]])
set(templates ${PROJECT_BINARY_DIR}/templates)
foreach(template perfsym.1.in perfsym.bash.in _perfsym.in)
  configure_file(packaging/${template} ${templates}/${template} @ONLY)
endforeach()
set(described ${PROJECT_BINARY_DIR}/described)
add_executable(describe packaging/describe.c)
target_link_libraries(describe PRIVATE psym_cli)
add_custom_command(
  OUTPUT ${described}/_perfsym
  COMMAND ${CMAKE_COMMAND} -E make_directory ${described}/man1
  COMMAND describe ${templates} ${described}
  DEPENDS describe ${templates}/perfsym.1.in ${templates}/perfsym.bash.in ${templates}/_perfsym.in)
add_custom_target(manual ALL DEPENDS ${described}/_perfsym)
configure_file(packaging/libperfsym.3.in libperfsym.3 @ONLY)

# Both files find the rest from their own place, so an installed tree can be moved.
file(RELATIVE_PATH PKGCONFIG_TO_PREFIX ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(JOIN STATIC_LIBRARIES " -l" STATIC_LINK_FLAGS)
string(PREPEND STATIC_LINK_FLAGS "-l")
configure_file(packaging/perfsym.pc.in perfsym.pc @ONLY)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perfsym)
configure_package_config_file(packaging/perfsym-config.cmake.in perfsym-config.cmake
  INSTALL_DESTINATION ${cmake_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(perfsym-config-version.cmake COMPATIBILITY AnyNewerVersion)

# Each component is one of the packages.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
install(TARGETS perfsym)
install(DIRECTORY ${described}/man1 TYPE MAN)
install(FILES ${described}/perfsym.bash RENAME perfsym
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in one folder under /usr, and in another everywhere else.
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  install(FILES ${described}/_perfsym DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
else()
  install(FILES ${described}/_perfsym DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(TARGETS perfsym_shared LIBRARY COMPONENT library NAMELINK_COMPONENT headers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME headers)
install(TARGETS perfsym_static)
install(FILES include/perfsym.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/perfsym.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/perfsym-config.cmake ${PROJECT_BINARY_DIR}/perfsym-config-version.cmake
        DESTINATION ${cmake_dir})
install(FILES ${PROJECT_BINARY_DIR}/libperfsym.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(DIRECTORY examples TYPE DOC)
