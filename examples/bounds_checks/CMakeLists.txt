cmake_minimum_required(VERSION 3.22)
project(BoundsChecks CXX)

if(NOT TARGET pleat::core)
  find_package(Pleat REQUIRED)
endif()
add_executable(bounds_checks main.cpp)
target_link_libraries(bounds_checks PRIVATE pleat::core)
