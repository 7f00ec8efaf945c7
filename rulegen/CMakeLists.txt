file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/rulegen/api/[^/]*$")
add_library(pleat_rulegen STATIC ${sources})
target_link_libraries(pleat_rulegen PUBLIC pleat_base)

add_executable(pleat-rules main.cpp)
add_executable(pleat::pleat-rules ALIAS pleat-rules)
target_link_libraries(pleat-rules PRIVATE pleat_rulegen pleat_command_line nlohmann_json::nlohmann_json)

# Users' rules are checked together with the shipped ones, so it holds their text.
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.rules)
add_custom_command(OUTPUT shipped_texts.inc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/rules -DOUTPUT=shipped_texts.inc
    -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${shipped} VERBATIM)
add_library(pleat_prover STATIC api/prover.cpp api/shipped_files.cpp shipped_texts.inc)
add_library(pleat::prover ALIAS pleat_prover)
target_include_directories(pleat_prover PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pleat_prover PUBLIC pleat_core PRIVATE pleat_rulegen)
