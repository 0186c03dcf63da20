# libperfsym, shared and static. Each exports only what include/perfsym.h declares.
set(SOVERSION 1) # releases only add to the library, so this stays
set(version_script ${PROJECT_SOURCE_DIR}/src/api/perfsym.map)

glob_sources(api_sources api)
add_library(psym_api OBJECT ${api_sources})
target_include_directories(psym_api PUBLIC include)
target_compile_definitions(psym_api PRIVATE PERFSYM_VERSION="${PROJECT_VERSION}")
target_link_libraries(psym_api PRIVATE psym_core)

add_library(perfsym_shared SHARED $<TARGET_OBJECTS:psym_api>)
target_include_directories(perfsym_shared PUBLIC include)
target_link_libraries(perfsym_shared PRIVATE psym_core)
target_link_options(perfsym_shared PRIVATE -Wl,--version-script=${version_script})
set_target_properties(perfsym_shared PROPERTIES OUTPUT_NAME perfsym SOVERSION ${SOVERSION}
                      VERSION ${SOVERSION}.${PROJECT_VERSION} LINK_DEPENDS ${version_script})

# One object, so that every other symbol can be made local.
add_custom_command(
  OUTPUT libperfsym.o
  COMMAND ${CMAKE_LINKER} -r -o libperfsym.o $<TARGET_OBJECTS:psym_api> $<TARGET_FILE:psym_core> ${IBERTY}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=perfsym_* libperfsym.o
  DEPENDS psym_api $<TARGET_OBJECTS:psym_api> psym_core
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(perfsym_static STATIC libperfsym.o)
target_include_directories(perfsym_static INTERFACE include)
set(STATIC_LIBRARIES ${CORE_LIBS_STATIC_LIBRARIES} pthread ${CMAKE_DL_LIBS})
list(REMOVE_DUPLICATES STATIC_LIBRARIES)
target_link_libraries(perfsym_static INTERFACE ${STATIC_LIBRARIES})
set_target_properties(perfsym_static PROPERTIES OUTPUT_NAME perfsym LINKER_LANGUAGE C)
