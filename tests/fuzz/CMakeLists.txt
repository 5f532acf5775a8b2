add_executable(fuzz_seeds seeds/generated.cpp)
target_link_libraries(fuzz_seeds PRIVATE tracebraid tracebraid_histories)

# Without libFuzzer the targets are only compiled, so that they cannot rot.
file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${sources})
tracebraid_compile_by_folder(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC tracebraid_commands tracebraid_histories absl::flat_hash_map)
target_compile_definitions(fuzz_targets PRIVATE RECORDED_BINARIES="${CMAKE_CURRENT_BINARY_DIR}/stacks-dwarf/root")
if(TRACEBRAID_SANITIZE MATCHES fuzzer)
  file(ARCHIVE_EXTRACT INPUT ${PROJECT_SOURCE_DIR}/tests/recorded/stacks-dwarf.tar.xz
       DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERNS stacks-dwarf/root)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets tracebraid_internals)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
