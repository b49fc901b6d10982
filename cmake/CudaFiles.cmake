# The build needs two files of CUDA, from a toolkit or from NVIDIA's wheels:
# cuda.h and libdevice.10.bc. Nothing of CUDA is linked.

set(roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(ACC_CUDA_INCLUDE_DIR cuda.h
  HINTS ${roots} PATH_SUFFIXES include nvidia/cu13/include REQUIRED)
find_file(ACC_LIBDEVICE libdevice.10.bc
  HINTS ${roots} PATH_SUFFIXES nvvm/libdevice nvidia/cu13/nvvm/libdevice REQUIRED)
