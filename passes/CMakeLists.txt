file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_passes STATIC ${sources})
add_library(pleat::passes ALIAS pleat_passes)
target_link_libraries(pleat_passes PUBLIC pleat_core)
