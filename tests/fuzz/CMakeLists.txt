add_executable(fuzz_seeds seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE tracebraid_writers)

# Without libFuzzer the target is only compiled, so that it cannot rot.
add_library(fuzz_target OBJECT target.cpp)
target_link_libraries(fuzz_target PUBLIC tracebraid_commands tracebraid_writers)
if(TRACEBRAID_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_target tracebraid_internals)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
