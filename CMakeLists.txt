cmake_minimum_required(VERSION 3.25)
project(lochan C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(LOCHAN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  glib-2.0 json-c libfyaml sqlite3 libpcre2-8 zlib libxxhash libedit openssl libnghttp2 rdkafka
  libmicrohttpd libcurl)
find_library(DUCKDB duckdb REQUIRED)
find_library(SNAPPY snappy REQUIRED)
find_library(ROARING roaring REQUIRED)
find_library(CMOCKA cmocka REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h REQUIRED)
find_path(ZONEINFO Etc/UTC PATH_SUFFIXES share/zoneinfo REQUIRED)

include(cmake/connect.cmake)
include(cmake/nanoarrow.cmake)

set_source_files_properties(src/base/zone.c PROPERTIES
  COMPILE_DEFINITIONS BUILT_ZONEINFO="${ZONEINFO}")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-std=gnu2x -O2 -g -Wall -Wextra -Wshadow -Werror
  -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off)
if(LOCHAN_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "src/cli/main\\.c$")
# On the protocol's long headers this one warning takes most of the time, and lint covers it.
file(GLOB CONNECT_SOURCES src/connect/*.c src/spark/*.c)
set_source_files_properties(${CONNECT_SOURCES} PROPERTIES
  COMPILE_OPTIONS -Wno-misleading-indentation)
if(NOT LOCHAN_SANITIZE)
  # Their loops are written for the compiler to vectorise.
  file(GLOB PARQUET_SOURCES src/parquet/*.c)
  set_source_files_properties(${PARQUET_SOURCES} PROPERTIES COMPILE_OPTIONS -O3)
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
target_link_libraries(engine PUBLIC PkgConfig::LIBS ${DUCKDB} ${SNAPPY} ${ROARING} m
  connect_protocol nanoarrow)

add_executable(lochan src/cli/main.c)
target_link_libraries(lochan PRIVATE engine)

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
