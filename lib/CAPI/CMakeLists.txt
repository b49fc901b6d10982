# A library that exports only the C API, since a process may have loaded another
# LLVM. It has all of the API but what its further sources add.
function(acc_add_c_library name)
  add_library(${name} SHARED Context.cpp Program.cpp Run.cpp Streams.cpp ${ARGN})
  target_compile_definitions(${name} PRIVATE ACC_VERSION="${PROJECT_VERSION}")
  target_include_directories(${name} INTERFACE $<INSTALL_INTERFACE:include>)
  target_link_libraries(${name} PRIVATE AccRuntime)

  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
  target_link_options(${name} PRIVATE
    LINKER:--build-id=sha1 # The disk cache's name for this compiler.
    LINKER:--gc-sections
    LINKER:--exclude-libs,ALL
    LINKER:--no-undefined
    LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH "")
  install(TARGETS ${name} EXPORT acc LIBRARY DESTINATION lib)
endfunction()

# The compiler, LLVM and the runtime.
acc_add_c_library(acc Compile.cpp Hosted.cpp)
target_link_libraries(acc PRIVATE
  AccCompiler AccStaticMlir $<TARGET_NAME_IF_EXISTS:AccSimulator>)

# The runtime alone, for programs that were compiled ahead of time.
acc_add_c_library(acc-runtime)

set(headers ${PROJECT_SOURCE_DIR}/include/AccDialect)
install(FILES ${headers}/acc.h ${headers}/acc.hpp DESTINATION include)
