// Keeps a producer from overwriting what a reader in another task has still to read.
#pragma once

#include "passes/analysis/nest.h"

namespace pleat {

// A round is one production and the reads after it.
struct Rounds {
    Term storage;            // The `Realize`.
    std::vector<Turn> path;  // From the fork, through at least one loop, to a round.
};

struct BackPressure {
    std::string manner;  // For a remark.
    // All three are empty if the producer need never wait.
    Term before_production{};
    Term before_round{};                   // For the reader's task.
    std::function<Term(Term)> declared{};  // Wraps the fork.
};

// Works under the facts at the start of a round.
BackPressure back_pressure(Compilation& compilation, const Rounds& rounds);

}  // namespace pleat
