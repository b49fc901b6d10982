# One library holds the compiler, LLVM and the runtime. It exports only the C
# API, since a process may have loaded another LLVM.
add_library(acc SHARED Compile.cpp Context.cpp Run.cpp Streams.cpp)
target_compile_definitions(acc PRIVATE ACC_VERSION="${PROJECT_VERSION}")
target_link_libraries(acc PRIVATE
  AccCompiler AccStaticMlir AccRuntime $<TARGET_NAME_IF_EXISTS:AccSimulator>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(acc PRIVATE
  LINKER:--build-id=sha1 # The disk cache's name for this compiler.
  LINKER:--gc-sections
  LINKER:--exclude-libs,ALL
  LINKER:--no-undefined
  LINKER:--version-script=${exports})
set_target_properties(acc PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH "")

install(TARGETS acc LIBRARY DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/AccDialect/acc.h DESTINATION include)
