# Debian's Z3 has no CMake package. Defines pleat_z3 if Z3 is found.
find_path(Z3_INCLUDE_DIR z3++.h HINTS ${_pleat_z3_include_hint})
find_library(Z3_LIBRARY z3 HINTS ${_pleat_z3_library_hint})
if(Z3_INCLUDE_DIR AND Z3_LIBRARY AND NOT TARGET pleat_z3)
  add_library(pleat_z3 UNKNOWN IMPORTED)
  set_target_properties(pleat_z3 PROPERTIES
    IMPORTED_LOCATION ${Z3_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${Z3_INCLUDE_DIR})
endif()
