# Writes the C file that has the program load some libraries on first use (cli/deferred.h), and
# appends it to the list named by `sources`. Each further pair of arguments is a library and how
# its functions' names start.
function(defer_libraries sources)
  set(code "#include \"cli/deferred.h\"\n")
  set(files "")
  while(ARGN)
    list(POP_FRONT ARGN name prefix)
    find_library(path_of_${name} ${name} REQUIRED)
    set(path ${path_of_${name}})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${path} OUTPUT_VARIABLE headers
      COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "SONAME +([^\n]+)" line "${headers}")
    set(file ${CMAKE_MATCH_1})
    string(APPEND files "\"${file}\", ")
    execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${path} OUTPUT_VARIABLE symbols
      COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL " T ${prefix}[A-Za-z0-9_]*" functions "${symbols}")
    list(REMOVE_DUPLICATES functions)
    list(TRANSFORM functions REPLACE " T (.+)" "DEFER(\"${file}\", \"\\1\")\n")
    string(APPEND code ${functions})
  endwhile()
  set(output ${CMAKE_BINARY_DIR}/deferred_functions.c)
  file(CONFIGURE OUTPUT ${output} @ONLY
    CONTENT "${code}const char *const deferred_libraries[] = { ${files}0 };\n")
  set(${sources} ${${sources}} ${output} PARENT_SCOPE)
endfunction()
