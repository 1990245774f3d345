# What the wheel's package holds beside its Python source. scikit-build-core installs it in scull/,
# where the command and the library lie as they do in a build.
set_property(TARGET libscull PROPERTY VERSION) # a wheel has no links, and would hold three copies
set_property(TARGET libscull PROPERTY SOVERSION)
install(TARGETS scull libscull RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
add_custom_target(packaged DEPENDS scull libscull)

if(TARGET scull-cuda)
  add_dependencies(packaged scull-cuda)
  set_target_properties(scull-cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS scull-cuda LIBRARY DESTINATION lib)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
set(stubs ${PROJECT_BINARY_DIR}/layers.pyi)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:scull>\" ops --json
                              COMMAND \"${Python_EXECUTABLE}\" -I
                                      \"${PROJECT_SOURCE_DIR}/python/scull/_registry.py\"
                              OUTPUT_FILE \"${stubs}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${stubs} DESTINATION .)
