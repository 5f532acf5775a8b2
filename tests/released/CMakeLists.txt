# The examples as they were released, so that those in examples/ are free to change. The command compiles writers.cpp.
foreach(plugin request_sizes requests)
  add_library(released_${plugin} MODULE ${plugin}.cpp)
  set_target_properties(released_${plugin} PROPERTIES PREFIX "")
endforeach()
foreach(program last_events run_pass)
  add_executable(released_${program} ${program}.cpp)
endforeach()

foreach(name request_sizes requests last_events run_pass)
  target_link_libraries(released_${name} PRIVATE tracebraid)
  target_compile_options(released_${name} PRIVATE -O0)
  set_target_properties(released_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
