tracebraid_layer(tracebraid_engine nlohmann_json::nlohmann_json taocpp::pegtl TBB::tbb ${CMAKE_DL_LIBS})

# ThreadSanitizer cannot see oneTBB hand a task from one thread to another. All else is ordered by our own lock.
if(TRACEBRAID_SANITIZE MATCHES thread)
  set_source_files_properties(pass/crew.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
