# Finds the system's libraries, and names all that are missing at once: whoever installs with pip
# has seen no list of them.
find_package(Threads REQUIRED)
find_package(PkgConfig)
find_program(PROTOC_C protoc-c)
# gRPC's pkg-config file lists every library behind it; its C interface needs these two.
find_library(GRPC_LIBRARY grpc)
find_library(GPR_LIBRARY gpr)

set(missing "")
macro(need found package)
  if(NOT ${found})
    list(APPEND missing ${package})
  endif()
endmacro()
need(PKG_CONFIG_FOUND pkgconf)
need(PROTOC_C protobuf-c-compiler)
need(GRPC_LIBRARY libgrpc-dev)
need(GPR_LIBRARY libgrpc-dev)

set(modules jansson libcrypto libmicrohttpd libprotobuf-c libuv libxxhash libzstd openblas yaml-0.1
            zlib)
set(packages libjansson-dev libssl-dev libmicrohttpd-dev libprotobuf-c-dev libuv1-dev libxxhash-dev
             libzstd-dev libopenblas-pthread-dev libyaml-dev zlib1g-dev)
foreach(module package IN ZIP_LISTS modules packages)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(HAS_${module} QUIET ${module})
  endif()
  need(HAS_${module}_FOUND ${package})
endforeach()

if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Scull needs libraries that this system lacks. On Debian or Ubuntu, run\n"
                      "  sudo apt-get install ${missing}\n"
                      "Elsewhere, install the like of those packages. Then try again.")
endif()
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET ${modules})
