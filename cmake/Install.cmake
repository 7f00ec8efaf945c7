include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(name base core rulegen prover passes backend runtime)
  if(TARGET pleat_${name})
    set_target_properties(pleat_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS pleat_${name} EXPORT PleatTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endif()
endforeach()
install(TARGETS pleat pleat-rules EXPORT PleatTargets)
install(DIRECTORY core/include/ TYPE INCLUDE)
install(FILES runtime/pleat_runtime.h TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# pleat_add_rules finds the shipped rules, and the private headers that generated matchers include,
# beside itself, as it does in the source tree.
set(data ${CMAKE_INSTALL_DATADIR}/pleat)
install(DIRECTORY rules editors DESTINATION ${data})
install(FILES cmake/Rules.cmake cmake/Z3.cmake DESTINATION ${data}/cmake)
install(FILES core/rewrite/match.h DESTINATION ${data}/core/rewrite)
install(DIRECTORY core/term DESTINATION ${data}/core FILES_MATCHING PATTERN *.h)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Pleat)
cmake_path(GET Z3_LIBRARY PARENT_PATH z3_library_folder)
configure_package_config_file(cmake/PleatConfig.cmake.in package/PleatConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS data)
write_basic_package_version_file(package/PleatConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(EXPORT PleatTargets NAMESPACE pleat:: DESTINATION ${package})

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER Pleat)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libz3-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|\\\\.git)(/|$)")
include(CPack)
