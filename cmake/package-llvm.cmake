# Run by CPack: recommends any libLLVM that this system offers and that is new enough.
function(recommend_llvm component oldest)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/llvm-packages ${oldest}
                  OUTPUT_VARIABLE choices OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(choices)
    string(REPLACE "\n" " | " choices "${choices}")
    set(field CPACK_DEBIAN_${component}_PACKAGE_RECOMMENDS)
    set(${field} "${${field}}, ${choices}" PARENT_SCOPE)
  endif()
endfunction()

recommend_llvm(COMMAND 14) # to disassemble
recommend_llvm(LIBRARY 18) # to demangle C++20
