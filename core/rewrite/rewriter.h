// Applies a ruleset until no rule fires anywhere. The traversal keeps its own stack, and remembers
// each result under the facts that it was found with.
#pragma once

#include <functional>
#include <memory>

#include "core/rewrite/ruleset.h"

namespace pleat {

// What stands for the rule's name where the facts alone make a term a constant.
inline constexpr std::string_view by_facts = "(facts)";

struct Firing {
    std::string_view rule;
    Term before;
    Term after;
    std::vector<Binding> bindings = {};  // In the order of their names.
};

class Rewriter {
public:
    // The ruleset and the oracle must outlive the rewriter.
    Rewriter(Context& context, const Ruleset& ruleset, Oracle& oracle);
    ~Rewriter();
    Rewriter(const Rewriter&) = delete;
    Rewriter& operator=(const Rewriter&) = delete;

    // Works under the oracle's current facts, and adds those of each statement inside it. Raises
    // `Error` if the rules do not stop within the step budget.
    Term operator()(Term term);

    // Observing does not change what is done.
    void observe(std::function<void(const Firing&)> observer);
    // A match that it refuses does not fire, and matching goes on. Set it before the first term.
    void filter(MatchFilter filter);

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
    bool is_running_ = false;
};

}  // namespace pleat
