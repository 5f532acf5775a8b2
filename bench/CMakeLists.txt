find_package(benchmark REQUIRED)

add_library(bench_workloads STATIC workloads.cpp)
target_link_libraries(bench_workloads PUBLIC tracebraid_writers)

add_executable(generate generate.cpp)
target_link_libraries(generate PRIVATE bench_workloads)

add_library(bench_plugin MODULE plugin.cpp)
target_link_libraries(bench_plugin PRIVATE tracebraid)
target_include_directories(bench_plugin PRIVATE ${PROJECT_SOURCE_DIR})

add_executable(benchmarks main.cpp stages.cpp merge.cpp access.cpp)
target_link_libraries(benchmarks PRIVATE bench_workloads tracebraid_internals tracebraid_commands Boost::headers
                      benchmark::benchmark)
# So that the plugin calls this copy of the library.
set_target_properties(benchmarks PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(benchmarks PRIVATE PLUGIN_FILE="$<TARGET_FILE:bench_plugin>"
                           SAMPLE_TRACE="${PROJECT_BINARY_DIR}/sample-kernel")
add_dependencies(benchmarks bench_plugin)
