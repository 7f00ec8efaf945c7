// All that a small program may do, found by interpreting it in every order of its tasks.
#pragma once

#include <set>
#include <string>

#include "core/ir/pipeline.h"

namespace pleat {

struct Behaviours {
    static constexpr std::string_view failure = "a failed check";
    static constexpr std::string_view deadlock = "a deadlock";

    std::set<std::string> outcomes;  // The outputs as text, or one of those two.
    std::string undefined;           // What the interpreter said, if some order is undefined.
    bool is_complete = true;         // False if there were too many orders or statements.
    // Some run ended early, in which another task or iteration might have gone on to be undefined.
    bool was_cut_short = false;
    int runs = 0;

    // Something that this may do and the other may not. Empty if none was found, or if the other
    // is undefined or incomplete.
    std::string beyond(const Behaviours& other) const;
    std::string text() const;
};

struct RunLimits {
    int orders;
    int64_t statements;  // In each.
};

// The pipeline has no inputs. Tasks also take turns before each atomic statement.
Behaviours behaviours_of(Pipeline pipeline, RunLimits budget);

// Whether an order was found in which one iteration of a parallel loop waits for another, which is
// undefined. The search is long, so ask it only of a program that would otherwise refute a rule.
bool has_waiting_iterations(const Pipeline& pipeline);

}  // namespace pleat
