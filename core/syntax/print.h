// Text that parses back to a term of the same value and type.
#pragma once

#include <string>

#include "core/term/term.h"

namespace pleat {

struct Pipeline;

enum class Annotate : bool {
    Nothing,    // The reader knows the type of each variable.
    Variables,  // The first use of a variable gives its type, unless that is `index`.
};

// Larger shared subterms get a `let`, so the text is linear in the size of the DAG.
std::string expression_text(Term expression, Annotate annotate = Annotate::Nothing);

// An expression or a statement.
std::string to_string(Term term);
std::string to_string(const Pipeline& pipeline);

// An array expression, or an item of a body, whose later lines are indented by so many steps.
std::string array_text(Term term, int depth = 0);

// Past this depth more indentation would only make the text quadratic.
inline constexpr int deepest_indented = 40;

// In double quotes, with `\` before a quote or backslash.
std::string quoted_text(std::string_view text);

}  // namespace pleat
