install(DIRECTORY include/ TYPE INCLUDE)
if(NOT TRACEBRAID_COMMAND)
  return()
endif()

# What the command and the Python module share. Its users link to the library or to its internals, not both.
file(GLOB shared_sources CONFIGURE_DEPENDS shared/*/*.cpp)
add_library(tracebraid_shared STATIC ${shared_sources})
tracebraid_compile_by_folder(tracebraid_shared)
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(shared/request/installation.hpp.in generated/installation.hpp @ONLY)
target_include_directories(tracebraid_shared PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated
                           $<TARGET_PROPERTY:tracebraid,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(tracebraid_shared PUBLIC fmt::fmt PRIVATE Boost::headers)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$|/python/[^/]*$")

# Text files that the command carries inside itself, as raw string literals.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.html *.css *.js cluster/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets} ${CHART_JS})
file(READ ${CHART_JS} CHART_LIBRARY)
set(FILES "")
foreach(asset IN LISTS assets)
  file(READ ${asset} text)
  string(APPEND FILES "    File{\"${asset}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
configure_file(command/embedded.cpp.in ${embedded} @ONLY)

# All but main, so that tests and benchmarks can call it.
add_library(tracebraid_commands STATIC ${sources})
tracebraid_compile_by_folder(tracebraid_commands)
target_sources(tracebraid_commands PRIVATE ${embedded})
target_include_directories(tracebraid_commands PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tracebraid_commands PUBLIC tracebraid_shared
                      PRIVATE absl::flat_hash_map absl::flat_hash_set absl::node_hash_map Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::isal TBB::tbb Threads::Threads)

add_executable(tracebraid_command command/main.cpp)
add_executable(Tracebraid::command ALIAS tracebraid_command)
target_link_libraries(tracebraid_command PRIVATE tracebraid_commands tracebraid)
# One search path serves the build and the installation. To leave room for another, CMake would end it in an empty
# entry, which loads libraries from wherever the user stands: perhaps inside someone else's trace.
set_target_properties(tracebraid_command PROPERTIES OUTPUT_NAME tracebraid EXPORT_NAME command
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}")

if(TRACEBRAID_PYTHON)
  add_subdirectory(python)
endif()

# The command compiles plugins against the headers beside it.
foreach(layer engine readers hooks tools)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${layer} ${PROJECT_SOURCE_DIR}/${layer}/include/*)
  foreach(header IN LISTS headers)
    configure_file(${PROJECT_SOURCE_DIR}/${layer}/${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
  endforeach()
endforeach()
