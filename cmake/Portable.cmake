# What we ship needs no library but glibc 2.34 and libgcc_s, as RHEL 9 and
# Ubuntu 22.04 have them. test/Python/test_wheel.py checks this.

# acc_link_portably(<target>...)
#
# Gives each target a private copy of libstdc++. That is safe beside any other
# copy as long as the target exports only C functions, and lets no exception out
# of them. The unwinder stays shared, since a process must have only one.
function(acc_link_portably)
  foreach(target ${ARGN})
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/OldGlibc.cpp)
    target_link_options(${target} PRIVATE
      -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
  endforeach()
endfunction()
