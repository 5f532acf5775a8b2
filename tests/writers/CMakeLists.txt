file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tracebraid_writers STATIC ${sources})
target_include_directories(tracebraid_writers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tracebraid_writers PUBLIC fmt::fmt PRIVATE ZLIB::ZLIB zstd::libzstd_shared)
