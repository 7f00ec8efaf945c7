cmake_minimum_required(VERSION 3.22)
project(Tone CXX)

if(NOT TARGET pleat::core)
  find_package(Pleat REQUIRED COMPONENTS passes backend)
endif()
add_executable(tone main.cpp front_end.cpp)
target_link_libraries(tone PRIVATE pleat::passes pleat::backend)
pleat_add_rules(tone FILES tone.rules)
