file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_passes STATIC ${sources})
target_link_libraries(pleat_passes PUBLIC pleat_core)
