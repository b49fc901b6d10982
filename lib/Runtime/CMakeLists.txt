find_package(Threads REQUIRED)

# The part that needs no device, which acc-run shares.
add_library(AccValues STATIC HalfFloat.cpp Printing.cpp Values.cpp)

add_library(AccRuntime STATIC
  Abi.cpp
  Artifact.cpp
  Batcher.cpp
  Buffer.cpp
  Builtins.cpp
  Call.cpp
  Context.cpp
  ControlGroup.cpp
  CpuDevice.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  CudaInfo.cpp
  CudaKernel.cpp
  CudaMemory.cpp
  CudaPinning.cpp
  CudaPool.cpp
  Device.cpp
  FailureChannel.cpp
  Fork.cpp
  Heap.cpp
  HostAllocator.cpp
  HostDevice.cpp
  Image.cpp
  Interrupter.cpp
  PinnedMemory.cpp
  Pipeline.cpp
  Profiling.cpp
  Program.cpp
  Routine.cpp
  Run.cpp
  ThreadPool.cpp
  Validation.cpp)
target_include_directories(AccRuntime SYSTEM PRIVATE ${ACC_CUDA_INCLUDE_DIR})
target_link_libraries(AccRuntime
  PUBLIC AccValues
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
