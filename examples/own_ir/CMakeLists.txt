cmake_minimum_required(VERSION 3.22)
project(OwnIr CXX)

if(NOT TARGET pleat::core)
  find_package(Pleat REQUIRED)
endif()
add_executable(own_ir main.cpp ir.cpp)
pleat_add_rules(own_ir OWN_IR NAME tiny FILES tiny.rules peepholes.rules selection.rules)

add_executable(test_tiny test_tiny.cpp ir.cpp)
target_link_libraries(test_tiny PRIVATE pleat::core)
