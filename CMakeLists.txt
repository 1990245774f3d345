cmake_minimum_required(VERSION 3.25)
file(STRINGS common/base/version.h version REGEX "define SC_VERSION")
string(REGEX MATCH "[0-9][0-9.]*" version ${version})
project(scull VERSION ${version} LANGUAGES C)

option(SCULL_TESTS "Build the tests" ON)
option(SCULL_WERROR "Treat warnings as errors" OFF)
set(SCULL_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO for where CUDA is found")
set(SCULL_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
# Without contraction, an expression rounds the same way whichever instructions are at hand. The
# other two let square roots and selections vectorise; neither changes a result.
set(host_options -ffp-contract=off -fno-math-errno -fno-trapping-math
                 -Wall -Wextra -Wshadow -Wvla -Wno-unused-parameter -Wno-missing-field-initializers)
if(SCULL_WERROR)
  list(APPEND host_options -Werror)
endif()
if(SCULL_SANITIZE)
  list(APPEND host_options -fsanitize=${SCULL_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SCULL_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")

include(cmake/dependencies.cmake)
include(cmake/protobuf.cmake)
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} proto/*.proto)
scull_add_protos(scull_proto ${protos})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     api/*.c common/*.c deploy/*.c kernels/*.c pserver/*.c trainer/*.c)
list(FILTER sources EXCLUDE REGEX "/kernels/cuda/[^/]*$|/api/public/[^/]*$")

# A file's suffix names its instruction set. kernels/cpu/cpu.c picks among them at run time.
set(avx2_options -mavx2 -mfma -mbmi -mbmi2)
set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                   -mprefer-vector-width=512)
foreach(level avx2 avx512)
  set(level_sources ${sources})
  list(FILTER level_sources INCLUDE REGEX "_${level}\\.c$")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(${level_sources} PROPERTIES COMPILE_OPTIONS "${${level}_options}")
  else()
    list(REMOVE_ITEM sources ${level_sources})
  endif()
endforeach()

# At a sanitizer's -O1, the product's accumulators would lie in memory and be checked at each use.
if(SCULL_SANITIZE)
  set_property(SOURCE kernels/cpu/gemm_avx2.c kernels/cpu/gemm_avx512.c APPEND
               PROPERTY COMPILE_OPTIONS -O3)
endif()

add_library(scull_core STATIC ${sources})
target_include_directories(scull_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(scull_core PUBLIC scull_proto PkgConfig::DEPENDENCIES Threads::Threads m
                      ${GRPC_LIBRARY} ${GPR_LIBRARY} ${CMAKE_DL_LIBS})
# The same objects go into the command and into libscull.so. Hidden symbols cannot be interposed, so
# calls among them stay direct and are inlined as before.
set_target_properties(scull_core scull_proto PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(scull ${cli_sources})
target_link_libraries(scull PRIVATE scull_core)

# The soname's number rises when a release breaks a program that was built against an earlier one.
file(GLOB public_sources CONFIGURE_DEPENDS api/public/*.c)
add_library(libscull SHARED ${public_sources})
target_link_libraries(libscull PRIVATE scull_core)
target_include_directories(libscull INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api>)
set_target_properties(libscull PROPERTIES OUTPUT_NAME scull VERSION ${PROJECT_VERSION} SOVERSION 0
                      C_VISIBILITY_PRESET hidden)
target_link_options(libscull PRIVATE LINKER:--as-needed)

# So that they are linted, and do not rot. The tests build them as a user would.
add_library(examples OBJECT examples/score.c examples/fit_a_line/fit_a_line.c)
target_link_libraries(examples PRIVATE libscull)

include(cmake/cuda.cmake)
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/package.cmake)
endif()

if(SCULL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
