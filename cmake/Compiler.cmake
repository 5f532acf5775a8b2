set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-sign-conversion)
# Fused multiply-add would round times differently from one machine to the next.
add_compile_options(-ffp-contract=off)
# These let a loop that is marked `omp simd` be vectorised although it compares reals. Neither changes a result.
add_compile_options(-fopenmp-simd -fno-trapping-math)
add_compile_options(-fno-semantic-interposition -fvisibility-inlines-hidden "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # False alarms inside std::string, GCC bug 105329.
  add_compile_options(-Wno-restrict)
endif()
if(TRACEBRAID_WERROR)
  add_compile_options(-Werror)
endif()
if(TRACEBRAID_SANITIZE)
  add_compile_options(-fsanitize=${TRACEBRAID_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TRACEBRAID_SANITIZE})
endif()

# Parsing the same headers again is most of a file's compile time, so each folder of a target is compiled as one unit.
# Names in anonymous namespaces must therefore differ within a folder. CMake leaves out files that have their own options.
function(tracebraid_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRACEBRAID_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, in which an anonymous namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# One layer of the library. Its public headers are in include/; its private ones are named from the project's root.
function(tracebraid_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} OBJECT ${sources})
  tracebraid_compile_by_folder(${name})
  # The public headers make their own names visible again.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${name} PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt ${ARGN})
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()
