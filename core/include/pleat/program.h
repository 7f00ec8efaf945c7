// A program on its way to machine code, and what a pass can do to it. Link with pleat::core.
#pragma once

#include <pleat/rules.h>

namespace pleat {

// Owns its terms. One thread may use it at a time.
class Program {
public:
    // A decision that a pass took, or did not take, and why.
    struct Remark {
        std::string pass;
        std::string place;  // `file:line:column`
        std::string message;
    };

    // Reads a program, or IR at any level. Errors and remarks name the `file`.
    explicit Program(std::string_view text, const Rules& rules = {},
                     std::string_view file = "<program>");
    Program(Program&&) = default;
    Program& operator=(Program&&) = default;

    // Text that the constructor reads back.
    std::string str() const;

    // Makes terms of this program. During `rewrite` it has the facts of the place being visited.
    Reasoner& reasoner();

    // Replaces each expression, operands first, by what `change` makes of it. That must have the
    // same type. If anything is raised, the program stays as it was. `change` may not itself
    // rewrite or lower the program.
    void rewrite(const std::function<Expr(Expr)>& change);
    // Applies one of your rulesets, or `simplify`, to its expressions and statements.
    void rewrite(std::string_view ruleset);

    void remark(std::string_view message);
    std::vector<Remark> remarks() const;
    // Those that say that a request of the schedule was not met, each once.
    std::vector<Remark> warnings() const;

private:
    friend struct Access;
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pleat
