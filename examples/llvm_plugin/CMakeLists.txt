cmake_minimum_required(VERSION 3.22)
project(LlvmPlugin CXX)

if(NOT TARGET pleat::core)
  find_package(Pleat REQUIRED)
endif()
pleat_add_llvm_plugin(peepholes FILES usual.rules missed.rules)
