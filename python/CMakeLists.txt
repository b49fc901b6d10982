# The Python package: importable from python/ in the build tree, and installed
# as a wheel's contents under scikit-build-core.

if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The wheel needs Python's headers and nanobind")
  endif()
  message(STATUS "No Python with headers and nanobind: skipping the package")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/acc)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE
  native/DLPack.cpp native/Module.cpp)
target_link_libraries(_native PRIVATE acc)
# Keeps nanobind's own sources from clang-tidy.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(MAKE_DIRECTORY ${package})
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/acc CONFIGURE_DEPENDS
  acc/*.py acc/*.pyi acc/py.typed)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/acc/${source}
    ${package}/${source} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _native acc LIBRARY DESTINATION acc COMPONENT Python)
endif()
