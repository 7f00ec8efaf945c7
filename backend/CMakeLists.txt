file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_backend STATIC ${sources})
target_include_directories(pleat_backend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(pleat_backend PUBLIC pleat_base pleat_runtime PRIVATE LLVM)
