// The list of passes. Link with pleat::passes.
#pragma once

#include <pleat/program.h>

namespace pleat {

class Compiler {
public:
    using Pass = std::function<void(Program& program)>;

    struct Checks {
        // Runs the verifier after each standard pass. It always runs after one of yours.
        bool verify = false;
        // Runs the program before and after each of your passes, in the interpreter, on so many
        // random inputs. `lower` raises if they differ, or if none could be run.
        int trials = 0;
        // Scalar inputs and sizes that are not to be random.
        std::map<std::string, int64_t> given;
    };
    using Observer = std::function<void(std::string_view pass, double seconds)>;

    // With the standard passes.
    Compiler();

    // Registers a pass of your own, and puts it ahead of the first that is called `before`. It
    // may be an `ir::Pass`; see <pleat/pass.h>.
    void add_pass(const std::string& name, std::string_view before, Pass pass);

    // The names of the passes to run. Any that is optional or yours may be moved, repeated or
    // dropped. The others keep their order, but the list may stop early.
    std::vector<std::string>& order() { return order_; }

    // As --fast-math does: lets floats be contracted, regrouped and approximated.
    void set_fast_math(bool is_allowed) { has_fast_math_ = is_allowed; }
    // As --effort does: multiplies the budget of each standard pass.
    void set_effort(double factor);

    Checks& checks() { return checks_; }
    // Is told how long each pass took, when the program is as that pass left it.
    void after_each(Observer observer) { observer_ = std::move(observer); }

    // Skips the passes for levels that the program has already left.
    void lower(Program& program) const;

private:
    std::vector<std::string> order_;
    std::map<std::string, Pass> added_;
    Checks checks_;
    Observer observer_;
    bool has_fast_math_ = false;
    double effort_ = 1;
};

}  // namespace pleat
