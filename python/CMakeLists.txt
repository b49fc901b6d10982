# The Python package: importable from python/ in the build tree, and installed
# as a wheel's contents under scikit-build-core.

if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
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
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
file(GLOB native CONFIGURE_DEPENDS native/*.cpp)
# The stable ABI takes effect in a wheel for Python 3.12 or later. With a domain
# of its own, the module shares no C++ objects with other users of nanobind.
nanobind_add_module(_native STABLE_ABI NB_DOMAIN acc NB_SUPPRESS_WARNINGS NOMINSIZE
  ${native})
# Keeps nanobind's own sources from clang-tidy.
get_target_property(nanobind _native LINK_LIBRARIES)
set_target_properties(${nanobind} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
acc_link_portably(_native)
# jaxlib has the header of XLA's foreign function interface.
execute_process(COMMAND ${Python_EXECUTABLE} -c
  "import importlib.util as u; print(*u.find_spec('jaxlib').submodule_search_locations)"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS ${jaxlib}/include/xla/ffi/api/c_api.h)
  target_include_directories(_native SYSTEM PRIVATE ${jaxlib}/include)
  target_compile_definitions(_native PRIVATE ACC_HAS_XLA)
elseif(SKBUILD)
  message(FATAL_ERROR "The wheel needs jaxlib's headers")
else()
  message(STATUS "No jaxlib: the package will not work under jax.jit")
endif()
target_link_libraries(_native PRIVATE acc)
target_link_options(_native PRIVATE LINKER:--version-script=${exports})
set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})

# The build tree has a link to each source file, and none to a deleted one.
file(GLOB_RECURSE mirrored ${package}/*)
foreach(file ${mirrored})
  if(NOT EXISTS ${file})
    file(REMOVE ${file})
  endif()
endforeach()
file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/acc CONFIGURE_DEPENDS
  acc/*.py acc/*.pyi acc/py.typed)
foreach(source ${sources})
  set(link ${package}/${source})
  cmake_path(GET link PARENT_PATH directory)
  file(MAKE_DIRECTORY ${directory})
  if(NOT IS_SYMLINK ${link})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/acc/${source} ${link} SYMBOLIC)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS _native acc LIBRARY DESTINATION acc COMPONENT Python)
endif()
