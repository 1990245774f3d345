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

# Each tests/cli/test_*.py runs the command. CTest shows a file with a skipped test as skipped.
set(SCULL_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, NumPy and xxhash")
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "test_([^/]*)\\.py$" "\\1" name ${script})
  add_test(NAME ${name} COMMAND ${SCULL_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                       "SCULL=$<TARGET_FILE:scull>;PYTHONDONTWRITEBYTECODE=1")
endforeach()

get_directory_property(tests TESTS)
set(suppressions ${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT "TSAN_OPTIONS=suppressions=${suppressions}")
set_property(TEST ${tests} PROPERTY TIMEOUT 900)
