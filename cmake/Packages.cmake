# Installs what other CMake projects find.

include(CMakePackageConfigHelpers)

# find_package(acc), for hosts in C and CUDA.
write_basic_package_version_file(accConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT acc NAMESPACE acc:: FILE accTargets.cmake DESTINATION lib/cmake/acc)
install(FILES cmake/accConfig.cmake ${PROJECT_BINARY_DIR}/accConfigVersion.cmake
  DESTINATION lib/cmake/acc)
