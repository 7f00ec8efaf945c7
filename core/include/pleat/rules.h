// Your own rule files, as `pleat_add_rules` compiled them. Link with pleat::core.
#pragma once

#include <pleat/reasoner.h>

#include <functional>
#include <optional>

namespace pleat {

struct CompiledRules;

// Answers a `guard` of a rule file. It may return true only if the guard's claim holds of the
// arguments in every lane, and must give the same answer to the same arguments under the same
// facts. The Reasoner has the facts of the place that is being rewritten, and the shipped rules.
using Guard = std::function<bool(Reasoner& reasoner, const std::vector<Expr>& arguments)>;
using Guards = std::map<std::string, Guard>;

// Answers a `constructor`, under the same terms: with a result of which the constructor's claim
// holds, or with none, and then the rule does not fire. Handed only constants, it gives a constant.
using Constructor =
    std::function<std::optional<Expr>(Reasoner& reasoner, const std::vector<Expr>& arguments)>;
using Constructors = std::map<std::string, Constructor>;

// Immutable, and cheap to copy. Threads may share one if they may share its guards.
class Rules {
public:
    // The shipped rules alone.
    Rules() = default;
    // For generated code. Each guard and constructor that the files declare needs a function.
    Rules(const CompiledRules& compiled, Guards guards, Constructors constructors = {});

private:
    friend struct Access;
    struct State;
    std::shared_ptr<const State> state_;
};

}  // namespace pleat
