file(GLOB suggest_sources CONFIGURE_DEPENDS suggest/*.cpp)
add_executable(pleat main.cpp expressions.cpp lower.cpp lowering.cpp simplify.cpp suggest.cpp
  ${suggest_sources})
add_executable(pleat::pleat ALIAS pleat)
target_link_libraries(pleat PRIVATE pleat_command_line pleat_passes pleat_prover pleat_rulegen)

if(LLVM_FOUND)
  add_library(pleat_array_files STATIC array_files.cpp npy.cpp png.cpp)
  target_link_libraries(pleat_array_files PUBLIC pleat_base PRIVATE PNG::PNG)

  target_sources(pleat PRIVATE build.cpp run.cpp)
  target_link_libraries(pleat PRIVATE
    pleat_array_files pleat_backend nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  set_source_files_properties(main.cpp lower.cpp PROPERTIES COMPILE_DEFINITIONS PLEAT_HAS_BACKEND)
endif()
