cmake_minimum_required(VERSION 3.22)
project(LoopPasses CXX)

if(NOT TARGET pleat::passes)
  find_package(Pleat REQUIRED COMPONENTS passes)
endif()
add_executable(loop_passes main.cpp licm.cpp interchange.cpp fusion.cpp)
target_link_libraries(loop_passes PRIVATE pleat::passes)

# Each case is run in the interpreter before and after its pass, and must print what its first line
# expects.
enable_testing()
file(GLOB cases RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*/*.pleat)
foreach(case ${cases})
  string(REGEX REPLACE "cases/(.*)/.*" "\\1" pass ${case})
  file(STRINGS ${case} expected LIMIT_COUNT 1)
  string(REPLACE "# expect: " "" expected "${expected}")
  add_test(NAME loop_passes/${case} COMMAND loop_passes ${pass} ${CMAKE_CURRENT_SOURCE_DIR}/${case})
  set_tests_properties(loop_passes/${case} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endforeach()
