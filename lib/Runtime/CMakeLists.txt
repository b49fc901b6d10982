find_package(Threads REQUIRED)

# The part that needs no device, which acc-run shares.
add_library(AccValues STATIC Values/HalfFloat.cpp Values/Printing.cpp Values/Values.cpp)

add_library(AccRuntime STATIC
  Core/Abi.cpp
  Core/Buffer.cpp
  Core/Call.cpp
  Core/Context.cpp
  Core/Device.cpp
  Core/FailureChannel.cpp
  Core/Fork.cpp
  Core/Interrupter.cpp
  Core/Pipeline.cpp
  Core/Program.cpp
  Core/Routine.cpp
  Core/Run.cpp
  Cpu/Builtins.cpp
  Cpu/ControlGroup.cpp
  Cpu/CpuDevice.cpp
  Cpu/Heap.cpp
  Cpu/HostAllocator.cpp
  Cpu/HostDevice.cpp
  Cpu/ThreadPool.cpp
  Cuda/Batcher.cpp
  Cuda/Cublas.cpp
  Cuda/Cufft.cpp
  Cuda/CudaDevice.cpp
  Cuda/CudaDriver.cpp
  Cuda/CudaInfo.cpp
  Cuda/CudaKernel.cpp
  Cuda/CudaMemory.cpp
  Cuda/CudaPinning.cpp
  Cuda/CudaPool.cpp
  Cuda/PinnedMemory.cpp
  Cuda/Profiling.cpp
  Strided/Layout.cpp
  Strided/Strided.cpp
  Strided/Versions.cpp
  Values/Artifact.cpp
  Values/Image.cpp
  Values/Validation.cpp)
target_include_directories(AccRuntime SYSTEM PRIVATE ${ACC_CUDA_INCLUDE_DIR})
target_link_libraries(AccRuntime
  PUBLIC AccValues
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
