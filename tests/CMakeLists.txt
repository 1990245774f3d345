# Each tests/**/test_*.c is a Check program, named in CTest by its path.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
set(programs ${all_sources})
list(FILTER programs INCLUDE REGEX "(^|/)test_[^/]*\\.c$")
set(support ${all_sources})
list(FILTER support EXCLUDE REGEX "(^|/)test_[^/]*\\.c$")

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC scull_core PkgConfig::CHECK)

foreach(source ${programs})
  string(REGEX REPLACE "test_([^/]*)\\.c$" "\\1" name ${source})
  string(REPLACE "/" "_" target test_${name})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE test_support)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${target})
endforeach()
