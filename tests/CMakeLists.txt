find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(tracebraid_test_support INTERFACE)
target_include_directories(tracebraid_test_support INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tracebraid_test_support INTERFACE GTest::gmock_main rapidcheck rapidcheck_gtest fmt::fmt)
target_compile_definitions(tracebraid_test_support INTERFACE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
                           SAMPLE_TRACE="${PROJECT_BINARY_DIR}/sample-kernel")
# Tests take longer to optimise than to run.
target_compile_options(tracebraid_test_support INTERFACE -O0)

function(tracebraid_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM tests_FOLDERS APPEND "/*_test.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${tests_FOLDERS})
  add_executable(${name} ${sources})
  tracebraid_compile_by_folder(${name})
  target_link_libraries(${name} PRIVATE tracebraid_test_support ${tests_LIBRARIES})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 noshrink=1" LABELS library)
endfunction()

add_subdirectory(histories)

# The engine alone, which also proves that it needs no other layer.
tracebraid_tests(engine_tests FOLDERS engine LIBRARIES tracebraid_engine)
tracebraid_tests(library_tests FOLDERS readers hooks LIBRARIES tracebraid_internals tracebraid_histories absl::flat_hash_map)
# The kernel tracker against a model, and against itself, on random histories.
tracebraid_tests(tracker_tests FOLDERS tracker LIBRARIES tracebraid_internals tracebraid_histories absl::flat_hash_map)
# Profiles and the stacks of critical paths, on scripted stacks.
tracebraid_tests(live_tests FOLDERS live LIBRARIES tracebraid_internals tracebraid_histories)
tracebraid_tests(profile_tests FOLDERS profile LIBRARIES tracebraid_internals tracebraid_histories)

tracebraid_tests(timeline_tests FOLDERS timeline LIBRARIES tracebraid_commands tracebraid absl::flat_hash_map)

add_subdirectory(fuzz)
add_subdirectory(released)

# Debian's Python packages belong to Debian's interpreter.
find_program(TEST_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS tools/test_*.py)
if(NOT TRACEBRAID_PYTHON)
  list(FILTER scripts EXCLUDE REGEX "/test_python.py$")
endif()
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${TEST_PYTHON} -B -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tools)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 600 LABELS command)
endforeach()
