# Each tests/**/test_*.c is a Check program, named in CTest by its path.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
set(programs ${all_sources})
list(FILTER programs INCLUDE REGEX "(^|/)test_[^/]*\\.c$")
set(support ${all_sources})
list(FILTER support EXCLUDE REGEX "(^|/)(test_[^/]*|[^/]*driver)\\.c$")

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC scull_core PkgConfig::CHECK)

function(add_check_program source)
  string(REGEX REPLACE "test_([^/]*)\\.c(pp)?$" "\\1" name ${source})
  string(REPLACE "/" "_" target test_${name})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE test_support ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${target})
endfunction()

foreach(source ${programs})
  add_check_program(${source})
endforeach()

target_link_libraries(test_api_blocks PRIVATE libscull)
target_link_libraries(test_api_builder PRIVATE libscull)
target_link_libraries(test_api_job PRIVATE libscull)
target_link_libraries(test_api_scull PRIVATE libscull)
target_compile_definitions(test_api_scull PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# wrap(TARGET FUNCTION...): calls of these go to their stand-ins in sim/, so that the product needs
# no hooks for faults.
function(wrap target)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} PRIVATE ${ARGN})
endfunction()

set(disk_calls open write fsync rename mkdir rmdir unlink unlinkat)
wrap(test_sim_cluster sc_log ${disk_calls})
wrap(test_sim_failures sc_log ${disk_calls} malloc posix_memalign mmap sc_arena_take sc_arena_new)
wrap(test_common_ops_control_blocks posix_memalign)
wrap(test_fuzz_targets sc_log)
wrap(test_fuzz_rows sc_log)

# The drivers are compiled in every build, so that they do not rot, and linked in libFuzzer's.
foreach(driver driver rows_driver)
  add_library(fuzz_${driver} OBJECT fuzz/${driver}.c)
  target_link_libraries(fuzz_${driver} PUBLIC test_support)
  if(SCULL_SANITIZE MATCHES fuzzer)
    string(REPLACE driver fuzzer fuzzer ${driver})
    add_executable(${fuzzer})
    target_link_libraries(${fuzzer} PRIVATE fuzz_${driver})
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
    wrap(${fuzzer} sc_log)
  endif()
endforeach()

# Each tests/cli/test_*.py runs the command. CTest shows a file with a skipped test as skipped.
set(SCULL_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, NumPy and xxhash")
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "test_([^/]*)\\.py$" "\\1" name ${script})
  add_test(NAME ${name} COMMAND ${SCULL_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       "SCULL=$<TARGET_FILE:scull>;PYTHONDONTWRITEBYTECODE=1")
endforeach()

# Each tests/python/test_*.py uses the Python package. Python cannot load a sanitized library.
if(NOT SCULL_SANITIZE)
  file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/test_*.py)
  set(environment SCULL=$<TARGET_FILE:scull> SCULL_LIBRARY=$<TARGET_FILE:libscull>
                  PYTHONDONTWRITEBYTECODE=1)
  foreach(script ${scripts})
    string(REGEX REPLACE "test_([^/]*)\\.py$" "\\1" name ${script})
    add_test(NAME ${name} COMMAND ${SCULL_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" ENVIRONMENT_MODIFICATION
                         PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/python)
  endforeach()
endif()

# The CUDA module's own source, built for the host against an emulator of CUDA and its libraries.
# The tests of GPUs load it in place of the module, and are skipped without it.
set(module "")
if(SCULL_HAS_CUDA)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})
  file(GLOB emulator_sources CONFIGURE_DEPENDS cuda/emulator/*.cpp)
  list(FILTER emulator_sources EXCLUDE REGEX "/test_[^/]*$")
  add_library(cuda_emulator STATIC ${emulator_sources})
  set_target_properties(cuda_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(cuda_emulator PUBLIC cuda/emulator/include ${PROJECT_SOURCE_DIR})
  target_include_directories(cuda_emulator SYSTEM PUBLIC ${cuda_includes})
  add_check_program(cuda/emulator/test_emulator.cpp cuda_emulator)

  add_library(scull-cuda-emulated MODULE ${cuda_host_sources} cuda/kernels.cpp)
  set_target_properties(scull-cuda-emulated PROPERTIES C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(scull-cuda-emulated PRIVATE cuda_emulator)
  set(module $<TARGET_FILE:scull-cuda-emulated>)
endif()

get_directory_property(tests TESTS)
set(suppressions ${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp)
# GCC 12's LeakSanitizer misjudges the thread-local storage of a loaded module, and can crash on it.
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT "TSAN_OPTIONS=suppressions=${suppressions}"
             "ASAN_OPTIONS=intercept_tls_get_addr=0" "SCULL_CUDA_MODULE=${module}")
set_tests_properties(${tests} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
