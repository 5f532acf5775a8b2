cmake_minimum_required(VERSION 3.25)
project(TracebraidExamples LANGUAGES CXX)

if(NOT TARGET Tracebraid::tracebraid)
  find_package(Tracebraid REQUIRED)
endif()

foreach(plugin writers request_sizes requests before_wait)
  add_library(${plugin} MODULE ${plugin}.cpp)
  target_link_libraries(${plugin} PRIVATE Tracebraid::tracebraid)
  set_target_properties(${plugin} PROPERTIES PREFIX "")
endforeach()

foreach(program last_events run_pass)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE Tracebraid::tracebraid)
endforeach()
