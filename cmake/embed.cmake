# embed_files(TARGET FILE...) compiles files into a target.
# page.html becomes `const char psym_asset_page_html[]`, with a NUL at its end.
function(embed_files target)
  foreach(path ${ARGN})
    get_filename_component(name ${path} NAME)
    string(MAKE_C_IDENTIFIER "psym_asset_${name}" symbol)
    set(source ${PROJECT_BINARY_DIR}/generated/${symbol}.c)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    file(CONFIGURE OUTPUT ${source} CONTENT "const char ${symbol}[] = { ${bytes} 0 };\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()
