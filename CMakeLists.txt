cmake_minimum_required(VERSION 3.25)
project(lochan VERSION 0.1.0 LANGUAGES C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(LOCHAN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(LOCHAN_FUZZ "Build for libFuzzer, with clang; needs LOCHAN_SANITIZE" OFF)
option(LOCHAN_THREADS "Build with ThreadSanitizer" OFF)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  glib-2.0 json-c libfyaml sqlite3 libpcre2-8 zlib libxxhash libedit openssl libnghttp2 rdkafka
  libmicrohttpd libcurl)
find_library(DUCKDB duckdb REQUIRED)
find_library(SNAPPY snappy REQUIRED)
find_library(ROARING roaring REQUIRED)
find_library(CMOCKA cmocka REQUIRED)
foreach(part auth common io sdkutils)
  find_library(AWS_${part} aws-c-${part} REQUIRED)
  list(APPEND AWS ${AWS_${part}})
endforeach()
find_path(DUCKDB_INCLUDE duckdb.h REQUIRED)

include(cmake/connect.cmake)
include(cmake/nanoarrow.cmake)

set_source_files_properties(src/cli/main.c src/cli/usage.c PROPERTIES
  COMPILE_DEFINITIONS LOCHAN_VERSION="${PROJECT_VERSION}")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-std=gnu2x -O2 -g -Wall -Wextra -Wshadow -Werror
  -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off)
if(LOCHAN_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(LOCHAN_FUZZ)
  # Warnings are gcc's business. Callbacks here take typed pointers through `void *`.
  add_compile_options(-w -gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize=function)
  add_compile_definitions(LOCHAN_FUZZ)
endif()
if(LOCHAN_THREADS)
  add_compile_options(-O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "src/cli/main\\.c$")
# On the protocol's long headers this one warning takes most of the time, and lint covers it.
file(GLOB_RECURSE CONNECT_SOURCES src/connect/*.c src/spark/*.c)
set_source_files_properties(${CONNECT_SOURCES} PROPERTIES
  COMPILE_OPTIONS -Wno-misleading-indentation)
if(NOT LOCHAN_SANITIZE)
  # Their loops are written for the compiler to vectorise.
  file(GLOB PARQUET_SOURCES src/parquet/*.c)
  set_source_files_properties(${PARQUET_SOURCES} PROPERTIES COMPILE_OPTIONS -O3)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(src/base/checksum_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
include(cmake/embed.cmake)
embed_folder(templates/starter starter_files SOURCES)
embed_folder(examples example_files SOURCES)
embed_folder(src/pgwire/catalog pg_catalog_files SOURCES)
embed_folder(ui/public page_files SOURCES)
find_path(UI_LIBRARIES charts.js PATH_SUFFIXES src/ui/dist REQUIRED)
embed_folder(${UI_LIBRARIES} vendor_files SOURCES)
add_library(engine STATIC ${SOURCES})
target_include_directories(engine PUBLIC src)
target_include_directories(engine SYSTEM PUBLIC ${DUCKDB_INCLUDE})
target_link_libraries(engine PUBLIC PkgConfig::LIBS ${DUCKDB} ${SNAPPY} ${ROARING} ${AWS} m
  ${CMAKE_DL_LIBS} connect_protocol nanoarrow)

include(cmake/deferred.cmake)
# Sanitizers should know every library from the start.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT LOCHAN_SANITIZE AND NOT LOCHAN_THREADS)
  set(deferred duckdb duckdb_ rdkafka rd_kafka_ curl curl_ microhttpd MHD_
    ssl [A-Z] crypto [A-Za-z] aws-c-auth aws_ aws-c-common aws_ aws-c-io aws_ aws-c-sdkutils aws_)
endif()
defer_libraries(PROGRAM_SOURCES ${deferred})
add_executable(lochan src/cli/main.c ${PROGRAM_SOURCES})
target_link_libraries(lochan PRIVATE engine)
if(deferred)
  target_link_options(lochan PRIVATE -Wl,--as-needed -Wl,--gc-sections)
endif()

# A target in every build, so that lint knows how it is compiled.
set(annotations tests/threads/annotations.c)
add_library(thread_annotations OBJECT EXCLUDE_FROM_ALL ${annotations})
target_link_libraries(thread_annotations PRIVATE engine)
if(LOCHAN_THREADS)
  target_link_libraries(lochan PRIVATE thread_annotations)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${annotations})
  file(READ ${annotations} text)
  string(REGEX MATCHALL "[(, ]((g|duckdb)_[a-z_]+|mem[a-z]+)[,)]" names "${text}")
  list(TRANSFORM names REPLACE ".(.+)." "-Wl,--wrap=\\1")
  target_link_options(lochan PRIVATE ${names})
endif()

# What the tests preload to make the disk fail. It must not need a sanitizer's runtime.
add_library(faulty_disk MODULE tests/faults/faulty_disk.c)
target_compile_options(faulty_disk PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(faulty_disk PRIVATE -fno-sanitize=all)

add_executable(spark_sql EXCLUDE_FROM_ALL tests/services/spark_sql.c)
target_link_libraries(spark_sql PRIVATE engine)

enable_testing()
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/*_test.c)
add_custom_target(unit_tests)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE engine ${CMOCKA})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# One program for all targets. Without libFuzzer it runs the inputs that it is given.
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS tests/fuzz/*.c)
add_executable(fuzz EXCLUDE_FROM_ALL ${FUZZ_SOURCES})
target_link_libraries(fuzz PRIVATE engine)
target_compile_definitions(fuzz PRIVATE BUILT_ENVIRONMENT="${DUCKDB_INCLUDE}/..")
foreach(name pg_client_authenticate pgwire_admit pgwire_cancel rpc_listen rpc_port)
  target_link_options(fuzz PRIVATE -Wl,--wrap=${name})
endforeach()
if(LOCHAN_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
add_dependencies(unit_tests fuzz)
