// The list of passes. Link with pleat::passes.
#pragma once

#include <pleat/program.h>

namespace pleat {

class Compiler {
public:
    using Pass = std::function<void(Program& program)>;

    // With the standard passes.
    Compiler();

    // Registers a pass of your own, and puts it ahead of the first that is called `before`.
    void add_pass(const std::string& name, std::string_view before, Pass pass);

    // The names of the passes to run. Any that is optional or yours may be moved, repeated or
    // dropped. The others keep their order, but the list may stop early.
    std::vector<std::string>& order() { return order_; }

    // Skips the standard passes for levels that the program has already left.
    void lower(Program& program) const;

private:
    std::vector<std::string> order_;
    std::map<std::string, Pass> added_;
};

}  // namespace pleat
