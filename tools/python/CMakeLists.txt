# Debian's Python packages, and so ours, belong to Debian's interpreter. -DPython_EXECUTABLE chooses another.
find_program(Python_EXECUTABLE python3 HINTS /usr/bin REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/tracebraid)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(tracebraid_python MODULE WITH_SOABI ${sources})
tracebraid_compile_by_folder(tracebraid_python)
target_link_libraries(tracebraid_python PRIVATE tracebraid_shared tracebraid pybind11::headers absl::flat_hash_map
                      TBB::tbb)
target_link_options(tracebraid_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
# With the older kind of search path, the interpreter's own applies too. So in a conda environment we load its newer
# C++ library, and not the system's, with which pyarrow could no longer be imported.
target_link_options(tracebraid_python PRIVATE LINKER:--disable-new-dtags)
set_source_files_properties(module.cpp PROPERTIES COMPILE_DEFINITIONS TRACEBRAID_VERSION="${PROJECT_VERSION}")
set_target_properties(tracebraid_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      CXX_VISIBILITY_PRESET hidden)

file(GLOB scripts CONFIGURE_DEPENDS tracebraid/*.py tracebraid/*.pyi tracebraid/py.typed)
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  configure_file(${script} ${package}/${name} COPYONLY)
endforeach()

if(TRACEBRAID_WHEEL)
  # For build_backend.py. A wheel carries its own copy of the library.
  set(destination tracebraid)
  set(module_to_library .)
  install(FILES $<TARGET_FILE:tracebraid> RENAME $<TARGET_SONAME_FILE_NAME:tracebraid> DESTINATION ${destination}
          COMPONENT python)
else()
  set(destination lib/python3/dist-packages/tracebraid)
  file(RELATIVE_PATH module_to_library ${CMAKE_INSTALL_PREFIX}/${destination} ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
# As for the command, one search path serves the build too, through a link to the library.
set_target_properties(tracebraid_python PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN;$ORIGIN/${module_to_library}")
add_custom_command(TARGET tracebraid_python POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                   $<TARGET_SONAME_FILE:tracebraid> ${package}/$<TARGET_SONAME_FILE_NAME:tracebraid>)
install(TARGETS tracebraid_python DESTINATION ${destination} COMPONENT python)
install(FILES ${scripts} DESTINATION ${destination} COMPONENT python)
