# `cmake --install`, and Debian packages by CPack: scull, and scull-cuda where the module is built.
include(GNUInstallDirs)
set(package ${PROJECT_SOURCE_DIR}/deploy/package)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)

set(CPACK_COMPONENTS_ALL command)
add_custom_target(packaged DEPENDS scull libscull)
install(TARGETS scull)
install(TARGETS libscull EXPORT Scull INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES api/scull.h TYPE INCLUDE)

# For find_package(Scull). A later release serves for an earlier one while the soname stays.
include(CMakePackageConfigHelpers)
set(for_cmake ${CMAKE_INSTALL_LIBDIR}/cmake/Scull)
set_target_properties(libscull PROPERTIES EXPORT_NAME scull)
install(EXPORT Scull NAMESPACE Scull:: FILE ScullConfig.cmake DESTINATION ${for_cmake})
write_basic_package_version_file(ScullConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ScullConfigVersion.cmake DESTINATION ${for_cmake})

# scull.pc finds the prefix from its own place, since `cmake --install --prefix` comes too late for it.
file(RELATIVE_PATH includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${package}/scull.pc.in scull.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/scull.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(FILES ${package}/completion.bash RENAME scull
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${package}/scull-pserver@.service ${package}/scull-trainer@.service
        DESTINATION lib/systemd/system)
install(FILES ${package}/sysusers.conf RENAME scull.conf DESTINATION lib/sysusers.d)

set(manual ${PROJECT_BINARY_DIR}/scull.1)
install(CODE "execute_process(COMMAND \"${package}/manual\" \"$<TARGET_FILE:scull>\"
                              OUTPUT_FILE \"${manual}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

if(TARGET scull-cuda)
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  add_dependencies(packaged scull-cuda)
  set_target_properties(scull-cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS scull-cuda LIBRARY DESTINATION lib COMPONENT cuda) # where the command looks
endif()

set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Scull project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "trains sparse CTR models, on parameter servers or alone")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME scull)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The scull command, its daemons, and libscull with its header.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS libopenblas0-pthread) # the serial one has no locks
set(CPACK_DEBIAN_COMMAND_PACKAGE_CONTROL_EXTRA ${package}/postinst)
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The module for GPUs. It needs CUDA with cuBLAS, cuDNN and NCCL.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "scull (= ${CPACK_PACKAGE_VERSION})")
include(CPack)
