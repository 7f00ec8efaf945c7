// Applies a ruleset until no rule fires anywhere. The traversal keeps its own stack, and remembers
// each result under the facts that it was found with.
#pragma once

#include <functional>
#include <memory>

#include "core/rewrite/ruleset.h"

namespace pleat {

struct Firing {
    std::string_view rule;
    Term before;
    Term after;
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

    void observe(std::function<void(const Firing&)> observer);

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
    bool is_running_ = false;
};

}  // namespace pleat
