# scull_add_protos(TARGET FILE...): a library of protobuf-c code, generated in the build tree.
function(scull_add_protos target)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  set(outputs)
  foreach(proto ${ARGN})
    string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${proto})
    list(APPEND outputs ${generated}/${stem}.c ${generated}/${stem}.h)
  endforeach()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${PROTOC_C} --c_out=${generated} ${ARGN}
    DEPENDS ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_library(${target} STATIC ${outputs})
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
endfunction()
