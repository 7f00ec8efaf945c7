// Names that generated C and C++ cannot give to a function.
#pragma once

#include <string_view>

namespace pleat {

// A keyword of C or C++, or a macro, type or namespace that the compiler or the basic headers
// define. No header can declare a function of this name.
bool is_taken_in_c_source(std::string_view name);

// A symbol of the ISO C library, or one that compiled code or the runtime may call. An object that
// defined it would replace it for the whole program.
bool is_c_library_symbol(std::string_view name);

}  // namespace pleat
