file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(pleat_rulegen STATIC ${sources})
target_link_libraries(pleat_rulegen PUBLIC pleat_base)

add_executable(pleat-rules main.cpp)
add_executable(pleat::pleat-rules ALIAS pleat-rules)
target_link_libraries(pleat-rules PRIVATE pleat_rulegen pleat_command_line nlohmann_json::nlohmann_json)
