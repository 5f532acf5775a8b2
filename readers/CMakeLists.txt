tracebraid_layer(tracebraid_readers tracebraid_engine absl::flat_hash_map LibArchive::LibArchive nlohmann_json::nlohmann_json ZLIB::ZLIB
                 BZip2::BZip2 LibLZMA::LibLZMA zstd::libzstd_shared)
target_include_directories(tracebraid_readers PRIVATE ${PROTOZERO_INCLUDE_DIR} ${libdw_INCLUDE_DIRS})
target_link_libraries(tracebraid_readers PRIVATE absl::node_hash_map PkgConfig::isal TBB::tbb ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
# In a unit as large as the text reader's, GCC would run out of its budget for inlining even the smallest functions.
target_compile_options(tracebraid_readers PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=100>)
