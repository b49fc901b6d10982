# Nothing here is installed.

# A library that a test puts in the place of one of NVIDIA's.
function(acc_add_stand_in name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${ACC_CUDA_INCLUDE_DIR})
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/${name})
endfunction()

foreach(driver fake-cuda old-cuda)
  acc_add_stand_in(${driver} FakeDevices.cpp FakeStreams.cpp)
  set_target_properties(${driver} PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
endforeach()
target_compile_definitions(old-cuda PRIVATE FAKE_CUDA_OLD)
if(EXISTS ${ACC_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  acc_add_stand_in(nvtx-recorder NvtxRecorder.cpp)
endif()

function(acc_get_sources variable)
  set(all)
  foreach(target ${ARGN})
    get_target_property(directory ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources PREPEND ${directory}/)
    list(APPEND all ${sources})
  endforeach()
  set(${variable} ${all} PARENT_SCOPE)
endfunction()

# The C API without the compiler, for a test that also reaches behind it.
function(acc_add_open_library name)
  acc_get_sources(sources acc-runtime ${ARGN})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_definitions(${name} PRIVATE ACC_VERSION="${PROJECT_VERSION}")
  target_include_directories(${name}
    PUBLIC ${PROJECT_SOURCE_DIR}/include/AccDialect ${PROJECT_SOURCE_DIR}/test)
  target_include_directories(${name} SYSTEM PUBLIC ${ACC_CUDA_INCLUDE_DIR})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

acc_add_open_library(AccOpenApi)
add_executable(driver_test driver_test.cpp Lifetimes.cpp Loops.cpp Programs.cpp)
target_link_libraries(driver_test PRIVATE AccOpenApi AccRuntime)

# The target `sanitized` builds the tests of the runtime and the C API again for
# each sanitizer. The compiler inside them is the ordinary one, so LLVM need not
# be rebuilt.
add_custom_target(sanitized)
foreach(sanitizer address thread)
  set(library AccOpenApi-${sanitizer})
  set(flags -fsanitize=${sanitizer},undefined -fno-sanitize-recover=all -O1 -g1)
  acc_add_open_library(${library} AccRuntime AccValues)
  target_compile_options(${library} PUBLIC ${flags} -fno-sanitize=vptr,function)
  target_link_options(${library} PUBLIC ${flags} LINKER:--gc-sections)

  set(compiler ${PROJECT_SOURCE_DIR}/lib/CAPI/Compile.cpp)
  set(api_test ../CAPI/api_test.c ${compiler})
  set(embedding_test ../CAPI/embedding_test.cpp ${compiler})
  set(strided_test ../CAPI/strided_test.cpp ${compiler})
  set(driver_test driver_test.cpp Lifetimes.cpp Loops.cpp Programs.cpp)
  foreach(program api_test embedding_test strided_test driver_test)
    set(name ${program}-${sanitizer})
    add_executable(${name} EXCLUDE_FROM_ALL ${${program}})
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(${name} PRIVATE ${library})
    if(NOT program STREQUAL "driver_test")
      target_link_libraries(${name} PRIVATE
        AccCompiler AccStaticMlir $<TARGET_NAME_IF_EXISTS:AccSimulator>)
    endif()
    add_dependencies(sanitized ${name})
  endforeach()
endforeach()
