# Defines acc::acc (the C API), acc::acc-runtime (the same without the
# compiler), the tool acc::acc-export, and the function below.

include(${CMAKE_CURRENT_LIST_DIR}/accTargets.cmake)

# acc_export(<target> <name> <file.mlir> [<option of acc-export>...])
#
# Compiles a function into the target, which can then include <name>.h. The
# target must also link acc::acc-runtime or acc::acc.
function(acc_export target name source)
  get_filename_component(source ${source} ABSOLUTE)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${target}-acc)
  set(outputs ${directory}/${name}.o ${directory}/${name}.h)
  file(MAKE_DIRECTORY ${directory})
  add_custom_command(OUTPUT ${outputs}
    COMMAND acc::acc-export ${source} --name=${name} -o ${directory}/${name}.o ${ARGN}
    DEPENDS ${source} acc::acc-export $<TARGET_FILE:acc::acc>
    VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PRIVATE ${directory})
  target_link_libraries(${target} PRIVATE m)
endfunction()
