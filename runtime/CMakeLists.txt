file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_runtime STATIC ${sources})
add_library(pleat::runtime ALIAS pleat_runtime)
target_include_directories(pleat_runtime
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(pleat_runtime PUBLIC Threads::Threads)
set_target_properties(pleat_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
