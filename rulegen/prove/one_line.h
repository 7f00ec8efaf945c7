#pragma once

#include <string>

#include "core/term/term.h"

namespace pleat {

// A term as a message shows it. A statement is in braces, as a rule would have it.
std::string on_one_line(Term term);

}  // namespace pleat
