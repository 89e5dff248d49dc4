# Compiles the files below `folder` into the array `symbol` of EmbeddedFile (base/embedded.h), and
# appends the C file that defines it to the list named by `sources`.
function(embed_folder folder symbol sources)
  set(root ${CMAKE_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*)
  # Running a project where it stands leaves caches and figures.
  list(FILTER paths EXCLUDE REGEX "(^|/)(\\.|__pycache__/|output/)")
  set(code "#include \"base/embedded.h\"\nconst EmbeddedFile ${symbol}[] = {\n")
  foreach(path ${paths})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${path})
    file(READ ${root}/${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
    file(SIZE ${root}/${path} size)
    string(APPEND code "    { \"${path}\", \"${bytes}\", ${size} },\n")
  endforeach()
  set(output ${CMAKE_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${output} CONTENT "${code}    { 0 },\n};\n" @ONLY)
  set(${sources} ${${sources}} ${output} PARENT_SCOPE)
endfunction()
