tracebraid_layer(tracebraid_hooks tracebraid_engine absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
                 PkgConfig::seccomp)

# The serial stage is many small functions, which -O2 does not inline.
set_property(SOURCE kernel/track_syscalls.cpp kernel/descriptors.cpp kernel/syscalls.cpp kernel/io.cpp
             PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
