file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_backend STATIC ${sources})
add_library(pleat::backend ALIAS pleat_backend)
target_include_directories(pleat_backend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(pleat_backend PUBLIC pleat_core pleat_runtime
  PRIVATE ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:LLVM> $<INSTALL_INTERFACE:pleat::llvm>)
