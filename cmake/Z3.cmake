# Debian's Z3 has no CMake package.
find_path(Z3_INCLUDE_DIR z3++.h REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)
if(NOT TARGET pleat_z3)
  add_library(pleat_z3 UNKNOWN IMPORTED)
  set_target_properties(pleat_z3 PROPERTIES
    IMPORTED_LOCATION ${Z3_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${Z3_INCLUDE_DIR})
endif()
