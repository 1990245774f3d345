# The CUDA module, lib/libscull-cuda.so. The command links none of CUDA, and loads it when asked.
# Sets SCULL_HAS_CUDA if the toolkit, cuDNN and NCCL are all found.
if(NOT SCULL_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.0 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
foreach(part CUDAToolkit_NVCC_EXECUTABLE CUDAToolkit_FOUND CUDNN_INCLUDE_DIR CUDNN_LIBRARY
             NCCL_INCLUDE_DIR NCCL_LIBRARY)
  if(NOT ${part})
    if(NOT SCULL_CUDA STREQUAL AUTO)
      message(FATAL_ERROR "The CUDA module needs CUDA 12 or later, cuDNN and NCCL: no ${part}")
    endif()
    message(STATUS "Leaving out the CUDA module: no ${part}")
    return()
  endif()
endforeach()

set(SCULL_HAS_CUDA ON)
set(cuda_includes ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
file(GLOB cuda_host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.c)
if(SCULL_SANITIZE) # the sanitizers watch the emulated module, in tests/cuda
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # the second also as PTX, for later cards
endif()
enable_language(CUDA)
file(GLOB cuda_kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu)

add_library(scull-cuda MODULE ${cuda_host_sources} ${cuda_kernel_sources})
set_target_properties(scull-cuda PROPERTIES C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(scull-cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(scull-cuda SYSTEM PRIVATE ${cuda_includes})
set(nvcc_options -std=c++20 --extended-lambda --fmad=false -lineinfo -Xfatbin=-compress-all)
if(SCULL_WERROR)
  list(APPEND nvcc_options --Werror=all-warnings)
endif()
target_compile_options(scull-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
target_link_libraries(scull-cuda PRIVATE CUDA::cublas ${CUDNN_LIBRARY} ${NCCL_LIBRARY})
target_link_options(scull-cuda PRIVATE -Wl,--no-undefined)
