add_library(pleat_runtime STATIC job.cpp thread_pool.cpp)
target_include_directories(pleat_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pleat_runtime PUBLIC Threads::Threads)
set_target_properties(pleat_runtime PROPERTIES
  POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
