# Installs the licences, and what other CMake projects find.

include(CMakePackageConfigHelpers)

install(FILES LICENSE NOTICE DESTINATION share/doc/acc)

# find_package(acc), for hosts in C and CUDA.
write_basic_package_version_file(accConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT acc NAMESPACE acc:: FILE accTargets.cmake DESTINATION lib/cmake/acc)
install(FILES cmake/accConfig.cmake ${PROJECT_BINARY_DIR}/accConfigVersion.cmake
  DESTINATION lib/cmake/acc)

# find_package(AccDialect), for other MLIR compilers. It is the component
# Dialect; all else is the component Runtime, which needs no LLVM.
set(libraries AccIR AccAnalysis AccTarget AccTransforms AccCodeGen AccImport AccFunctions
  AccPipelines)
foreach(library ${libraries})
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()
install(TARGETS ${libraries} EXPORT AccDialect
  ARCHIVE DESTINATION lib COMPONENT Dialect
  INCLUDES DESTINATION include)
install(EXPORT AccDialect NAMESPACE AccDialect:: FILE AccDialectTargets.cmake
  DESTINATION lib/cmake/AccDialect COMPONENT Dialect)
install(DIRECTORY include/AccDialect include/AccDialect-c ${PROJECT_BINARY_DIR}/include/AccDialect
  DESTINATION include COMPONENT Dialect
  FILES_MATCHING PATTERN *.h PATTERN *.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)

configure_package_config_file(cmake/AccDialectConfig.cmake.in AccDialectConfig.cmake
  INSTALL_DESTINATION lib/cmake/AccDialect)
write_basic_package_version_file(AccDialectConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/AccDialectConfig.cmake
              ${PROJECT_BINARY_DIR}/AccDialectConfigVersion.cmake
  DESTINATION lib/cmake/AccDialect COMPONENT Dialect)
