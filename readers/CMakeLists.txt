tracebraid_layer(tracebraid_readers tracebraid_engine LibArchive::LibArchive nlohmann_json::nlohmann_json ZLIB::ZLIB
                 zstd::libzstd_shared)
