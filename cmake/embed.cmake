# Compiles the files below `folder` into the array `symbol` of EmbeddedFile (base/embedded.h), and
# appends the C file that defines it to the list named by `sources`. The C file is written as a step
# of the build, and only when one of the files has changed.
function(embed_folder folder symbol sources)
  get_filename_component(root ${folder} ABSOLUTE)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*)
  # Running a project where it stands leaves caches and figures.
  list(FILTER paths EXCLUDE REGEX "(^|/)(\\.|__pycache__/|output/)")
  set(output ${CMAKE_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${output}.list CONTENT "${paths}" @ONLY)
  list(TRANSFORM paths PREPEND ${root}/)
  add_custom_command(OUTPUT ${output} DEPENDS ${paths} ${output}.list VERBATIM
    COMMAND ${CMAKE_COMMAND} -Droot=${root} -Dsymbol=${symbol} -Doutput=${output}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  set(${sources} ${${sources}} ${output} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${output}.list paths)
  set(code "#include \"base/embedded.h\"\nconst EmbeddedFile ${symbol}[] = {\n")
  foreach(path ${paths})
    file(READ ${root}/${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
    file(SIZE ${root}/${path} size)
    string(APPEND code "    { \"${path}\", \"${bytes}\", ${size} },\n")
  endforeach()
  file(WRITE ${output} "${code}    { 0 },\n};\n")
endif()
