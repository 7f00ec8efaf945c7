add_library(pleat_command_line STATIC command_line.cpp)
target_link_libraries(pleat_command_line PUBLIC pleat_base CLI11::CLI11)
target_compile_definitions(pleat_command_line PRIVATE PLEAT_VERSION="${PROJECT_VERSION}")

add_library(pleat_array_files STATIC array_files.cpp npy.cpp png.cpp)
target_link_libraries(pleat_array_files PUBLIC pleat_base PRIVATE PNG::PNG)

add_executable(pleat main.cpp build.cpp lower.cpp lowering.cpp run.cpp simplify.cpp)
target_link_libraries(pleat PRIVATE
  pleat_command_line pleat_array_files pleat_passes pleat_backend nlohmann_json::nlohmann_json
  ${CMAKE_DL_LIBS})
