# MLIR's symbols come from the tool that loads the plugin.
add_library(AccPlugin MODULE acc-plugin.cpp)
set_target_properties(AccPlugin PROPERTIES PREFIX "" INSTALL_RPATH "")
target_compile_definitions(AccPlugin PRIVATE ACC_VERSION="${PROJECT_VERSION}")
target_include_directories(AccPlugin SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS})
target_link_libraries(AccPlugin PRIVATE AccPipelines)
target_link_options(AccPlugin PRIVATE LINKER:--gc-sections)
# Stock mlir-opt has OpenACC, so it loads the plugin only under another name.
if(NOT ACC_DIALECT_NAME STREQUAL acc)
  install(TARGETS AccPlugin LIBRARY DESTINATION lib COMPONENT Dialect)
endif()
