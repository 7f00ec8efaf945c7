// What `simplify` and `suggest` share: expressions from an argument or a file, and `--assume`.
#pragma once

#include "core/command/command_line.h"
#include "core/elaborate/elaborate.h"
#include "core/rewrite/rewriter.h"

namespace pleat {

class Facts;

struct ExpressionOptions {
    std::string expression;
    std::string file;
    std::vector<std::string> assumptions;

    void add_to(CLI::App& command);
    // Once the command line is parsed. Raises `Error` for text that is no expression.
    Tree parse(const CLI::App& command);

    // Adds the assumptions, simplified, to the facts. A type written in one holds in the
    // expressions that the elaborator reads too.
    void assume(Elaborator& elaborator, Rewriter& simplify, Facts& facts) const;
};

}  // namespace pleat
