file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_runtime STATIC ${sources})
add_library(pleat::runtime ALIAS pleat_runtime)
target_include_directories(pleat_runtime
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
# A project in C alone links with the C compiler, which adds neither the C++ nor the maths library.
set(cxx_library ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_library INCLUDE REGEX "c\\+\\+")
target_link_libraries(pleat_runtime PUBLIC Threads::Threads
  INTERFACE "$<$<NOT:$<LINK_LANGUAGE:CXX>>:${cxx_library}>" m)
set_target_properties(pleat_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
